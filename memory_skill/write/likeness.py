"""Which entries speak of the same matter. They meet through their rare terms, so the work is linear."""

import heapq
import math
import re
import sys
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from memory_skill.index.analyser import analyse
from memory_skill.index.english import LIGHT_WORDS
from memory_skill.model import Entry

LEAST_ALIKE = 0.25  # below this, two texts have no more than a subject in common

_OPENING = 25  # terms; a long entry states its point first, and the rest is its story
_FIRST = 8  # terms, which name its subject
_NEAR_COPY = 0.8  # of the terms; what is written again and again has no rare ones left to be known by
# Likeness is the shared weight over a mean of the two texts' weights. The mean leans to the shorter text,
# because a repeat or a correction is usually briefer than the original.
_LEAN = 0.75
_RAREST = 8  # two texts on one matter almost always share two of their few rarest terms
_SCORED = 2  # others that one entry is measured against, of those that it meets
# Through one term an entry meets this many others on each side of it in time. The newest reach further.
_REACH, _NEWEST, _REACH_OF_NEWEST = 4, 500, 200
_MOST_PAIRS = 8_000  # those of new entries, then the most alike; no judge gets to the end of these
_LIGHT = frozenset(analyse(" ".join(LIGHT_WORDS)))
_HEADING = re.compile(r"[^\n]{1,120}?(?::\s|：)\s*")


class Pair(NamedTuple):
    likeness: float  # from 0 to 1
    newer: Entry
    older: Entry


class Corpus:
    """The terms of some entries, which are given newest first. An entry is known by its place among them."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self._headings = _shared_headings(entry.text for entry in entries)
        self.terms = [terms_of(self.split(entry.text)[1]) for entry in entries]
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for place, terms in enumerate(self.terms):
            for term in terms:
                self._holders[term].append(place)

    def split(self, text: str) -> tuple[str, str]:
        """Part a text from the headings that it shares with others, as an import puts before each bullet."""
        end = 0
        while (heading := _HEADING.match(text, end)) and text[: heading.end()] in self._headings:
            end = heading.end()
        return text[:end], text[end:]

    def pairs(self, places: Iterable[int] | None = None) -> list[Pair]:
        """Return the pairs that are alike, most alike first: all, or those of the entries at `places`."""
        measured = self._measured(range(len(self.entries)) if places is None else places)
        best = set(heapq.nlargest(_MOST_PAIRS, measured))
        pairs = (Pair(likeness, self.entries[a], self.entries[b]) for _, likeness, a, b in best)
        return sorted(pairs, key=lambda pair: (-pair.likeness, pair.newer.id, pair.older.id))

    def worded_like(self, terms: Sequence[str], newest: int) -> list[int]:
        """Return the places that hold several of the rarest of these terms, among the `newest` for each."""
        counts = Counter(chain.from_iterable(self._holders[term][:newest] for term in self._rarest(terms)))
        return [place for place, count in counts.items() if count > 1]

    def echo(self, terms: Sequence[str], other: Sequence[str]) -> float:
        """Return how much of the weight of one entry's first terms another has, from 0 to 1."""
        weights = {term: self._weights[term] for term in terms[:_FIRST]}
        return sum(weights[term] for term in weights if term in other) / (sum(weights.values()) or 1)

    @cached_property
    def _weights(self) -> dict[str, float]:
        """Each term's squared rarity. One of a single entry weighs like one of two: it may be a synonym."""
        size = len(self.entries)
        return {term: math.log(1 + size / max(len(held), 2)) ** 2 for term, held in self._holders.items()}

    @cached_property
    def _rank(self) -> dict[str, int]:
        """The place by rarity of each term that several entries hold."""
        shared = (term for term, held in self._holders.items() if len(held) > 1)
        ranked = sorted(shared, key=lambda term: (len(self._holders[term]), term))
        return {term: rank for rank, term in enumerate(ranked)}

    def _rarest(self, terms: Iterable[str]) -> list[str]:
        return sorted(filter(self._rank.__contains__, terms), key=self._rank.__getitem__)[:_RAREST]

    def _measured(self, places: Iterable[int]) -> Iterator[tuple[bool, float, int, int]]:
        """Yield, for each pair that is alike: whether it has a new entry, its likeness, and its places."""
        for place in places:
            for other in self._met(place):
                newer, older = (place, other) if place < other else (other, place)
                if (likeness := self._likeness(newer, older)) >= LEAST_ALIKE:
                    yield newer < _NEWEST, likeness, newer, older

    def _met(self, place: int) -> list[int]:
        """Return the few entries that hold most of the rare terms that this one opens with."""
        reach = _REACH_OF_NEWEST if place < _NEWEST else _REACH
        met: list[int] = []
        for term in self._rarest(self.terms[place][:_OPENING]):
            held = self._holders[term]
            at = bisect(held, place)
            met += held[max(at - 1 - reach, 0) : at + reach]
        counts = Counter(met)
        del counts[place]
        least = (
            2 if len(self.terms[place]) > 2 else 1
        )  # one shared term is chance, unless it is half the text
        several = sorted((-n, abs(other - place), other) for other, n in counts.items() if n >= least)
        return [other for *_, other in several[: _SCORED * (6 if place < _NEWEST else 1)]]

    def _likeness(self, one: int, other: int) -> float:
        """Measure two entries by their openings and, if they are of like length, as wholes."""
        short, long = sorted((self.terms[one], self.terms[other]), key=len)
        likeness = self._overlap(short[:_OPENING], long[:_OPENING])
        return (
            max(likeness, self._overlap(short, long)) if _OPENING < len(long) < 4 * len(short) else likeness
        )

    def _overlap(self, one: Sequence[str], other: Sequence[str]) -> float:
        weight, shared = self._weights.__getitem__, set(one).intersection(other)
        if not shared:
            return 0.0
        less, more = sorted((sum(map(weight, one)), sum(map(weight, other))))
        # `fsum` gives the same figure whatever order a set has, so that ties fall alike in each run.
        weighed = math.fsum(map(weight, shared)) / float(less**_LEAN * more ** (1 - _LEAN))
        plain = len(shared) / max(len(one), len(other))
        return max(weighed, plain) if plain >= _NEAR_COPY else weighed


def terms_of(text: str) -> tuple[str, ...]:
    """Return a text's terms that carry meaning, each once and in order."""
    return tuple([sys.intern(term) for term in dict.fromkeys(analyse(text)) if term not in _LIGHT])


def groups(pairs: Iterable[Pair]) -> Iterator[list[Entry]]:
    """Yield each entry with those that are like it, newest first: the largest group first, and none in two.

    Not connected components: a chain of likenesses would join entries that have nothing in common.
    """
    around: dict[str, list[Entry]] = {}
    for _, newer, older in pairs:
        around.setdefault(newer.id, [newer]).append(older)
        around.setdefault(older.id, [older]).append(newer)
    taken: set[str] = set()
    for star in sorted(around.values(), key=len, reverse=True):
        free = [entry for entry in star if entry.id not in taken]
        if star[0].id not in taken and len(free) > 1:
            taken.update(entry.id for entry in free)
            yield sorted(free, key=lambda entry: (entry.date or "", entry.id), reverse=True)


def _shared_headings(texts: Iterable[str]) -> set[str]:
    """Return the beginnings, up to a colon, that several texts have."""
    counts: Counter[str] = Counter()
    for text in texts:
        end = 0
        while end < 200 and (heading := _HEADING.match(text, end)):
            end = heading.end()
            counts[text[:end]] += 1
    return {heading for heading, count in counts.items() if count > 1}
