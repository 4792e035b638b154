"""Which entries share their words, found through the rare ones so that no two are compared for nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from memory_skill.model import Entry
from memory_skill.operations.reflect.subjects import by_subject, subjects
from memory_skill.search.analyser import analyse
from memory_skill.search.english import LIGHT_WORDS
from memory_skill.search.view import View

# Two texts that share much almost always share one of their few rarest terms.
_RAREST = 6
# An entry meets at most this many others through one term, which keeps the work linear.
_NEIGHBOURS = 12
_LEAST_ALIKE = 0.35  # Dice's coefficient; below this, two texts have no more than a subject in common
_LEAST_COMMON = 2  # one shared term is chance
_NEWEST = 200  # entries looked at for each entity or term of a belief or thread
_LIGHT = frozenset(analyse(" ".join(LIGHT_WORDS)))


class Pair(NamedTuple):
    likeness: float
    newer: Entry
    older: Entry


class Bearing(NamedTuple):
    entry: Entry
    direct: bool  # whether it shares an entity
    share: float  # of the terms of the entry that it bears on


class Corpus:
    """`entries` are newest first."""

    def __init__(self, view: View, entries: Sequence[Entry]) -> None:
        self._view = view
        self._entries = entries
        self.terms = {entry.id: _terms(entry) for entry in entries}
        self._holders: dict[str, list[Entry]] = {}
        for entry in entries:
            for term in self.terms[entry.id]:
                self._holders.setdefault(term, []).append(entry)
        self._about = by_subject(view, entries)

    def pairs(self) -> list[Pair]:
        """Most alike first."""
        return sorted(self._pairs(), key=lambda pair: (-pair.likeness, pair.newer.id, pair.older.id))

    def bearing_on(self, entry: Entry) -> list[Bearing]:
        """The entries that share an entity or some wording with this one, closest first."""
        own = _terms(entry)
        about = (self._about.get(name, [])[:_NEWEST] for name in subjects(self._view, entry))
        direct = {other.id: other for other in chain.from_iterable(about)}
        holders = [other for term in self._rarest(own, 1) for other in self._holders[term][:_NEWEST]]
        counts = Counter(other.id for other in holders)
        worded = {other.id: other for other in holders if counts[other.id] >= _LEAST_COMMON}
        found = [
            Bearing(other, id in direct, len(own & self.terms[id]) / max(len(own), 1))
            for id, other in (direct | worded).items()
            if id != entry.id
        ]
        return sorted(
            found, key=lambda b: (b.direct / 2 + b.share, b.entry.date or "", b.entry.id), reverse=True
        )

    def _pairs(self) -> Iterator[Pair]:
        met: dict[str, list[Entry]] = {}
        for entry in self._entries:
            own = self.terms[entry.id]
            others: dict[str, Entry] = {}
            for term in self._rarest(own, 2):
                earlier = met.setdefault(term, [])
                others |= {other.id: other for other in earlier[-_NEIGHBOURS:]}
                earlier.append(entry)
            for id, other in others.items():
                common = len(own & self.terms[id])
                likeness = 2 * common / (len(own) + len(self.terms[id]))
                if common >= _LEAST_COMMON and likeness >= _LEAST_ALIKE:
                    yield Pair(likeness, other, entry)

    def _rarest(self, terms: frozenset[str], least: int) -> list[str]:
        counted = sorted((len(self._holders.get(term, ())), term) for term in terms)
        return [term for count, term in counted if count >= least][:_RAREST]


def groups(pairs: Sequence[Pair]) -> list[list[Entry]]:
    """Each entry with those that are like it, largest group first, and no entry in two.

    Not connected components: a chain of likenesses would join entries that have nothing in common.
    """
    around: dict[str, list[Entry]] = {}
    for _, newer, older in pairs:
        around.setdefault(newer.id, [newer]).append(older)
        around.setdefault(older.id, [older]).append(newer)
    taken: set[str] = set()
    found = []
    for star in sorted(around.values(), key=len, reverse=True):
        free = [entry for entry in star if entry.id not in taken]
        if star[0].id not in taken and len(free) > 1:
            taken.update(entry.id for entry in free)
            found.append(sorted(free, key=lambda entry: (entry.date or "", entry.id), reverse=True))
    return found


def _terms(entry: Entry) -> frozenset[str]:
    return frozenset(analyse(entry.text)) - _LIGHT
