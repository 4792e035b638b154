"""Which entries share their words, found through the rare ones so that no two are compared for nothing."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from memory_skill.index.analyser import analyse
from memory_skill.index.english import LIGHT_WORDS
from memory_skill.index.view import View
from memory_skill.model import Entry
from memory_skill.write.subjects import by_subject, subjects

# Two texts that share much almost always share two of their few rarest terms.
_RAREST = 8
# An entry meets at most this many others through one term, which keeps the work linear.
_NEIGHBOURS = 12
_LEAST_ALIKE = 0.35  # Dice's coefficient; below this, two texts have no more than a subject in common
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
        self._entries = {entry.id: entry for entry in entries}
        self._about = by_subject(view, entries)
        self.terms = {entry.id: _terms(entry) for entry in entries}
        self._holders: defaultdict[str, list[str]] = defaultdict(list)
        for id, terms in self.terms.items():
            for term in terms:
                self._holders[term].append(id)
        by_rarity = sorted(self._holders, key=lambda term: (len(self._holders[term]), term))
        self._rank = {term: rank for rank, term in enumerate(by_rarity)}
        self._shared = frozenset(term for term, ids in self._holders.items() if len(ids) > 1)

    def pairs(self) -> list[Pair]:
        """Most alike first."""
        return sorted(self._pairs(), key=lambda pair: (-pair.likeness, pair.newer.id, pair.older.id))

    def bearing_on(self, entry: Entry) -> list[Bearing]:
        """The entries that share an entity or some wording with this one, closest first."""
        own = _terms(entry)
        names = subjects(self._view, entry)
        direct = {other.id for name in names for other in self._about.get(name, [])[:_NEWEST]}
        held = own & self._shared if entry.id in self._entries else filter(self._rank.__contains__, own)
        worded = _repeated(self._holders[term][:_NEWEST] for term in self._rarest(held))
        found = [
            Bearing(self._entries[id], id in direct, len(own & self.terms[id]) / max(len(own), 1))
            for id in direct.union(worded) - {entry.id}
        ]
        found.sort(key=lambda b: (b.direct / 2 + b.share, b.entry.date or "", b.entry.id), reverse=True)
        return found

    def _pairs(self) -> Iterator[Pair]:
        met: defaultdict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_NEIGHBOURS))
        for id, own in self.terms.items():
            earlier = [met[term] for term in self._rarest(own & self._shared)]
            for other in _repeated(earlier):
                likeness = 2 * len(own & self.terms[other]) / (len(own) + len(self.terms[other]))
                if likeness >= _LEAST_ALIKE:
                    yield Pair(likeness, self._entries[other], self._entries[id])
            for ids in earlier:
                ids.append(id)

    def _rarest(self, terms: Iterable[str]) -> list[str]:
        return sorted(terms, key=self._rank.__getitem__)[:_RAREST]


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


def _repeated(lists: Iterable[Iterable[str]]) -> list[str]:
    """The ids that are in several of the lists: one shared term is chance."""
    return [id for id, count in Counter(chain.from_iterable(lists)).items() if count > 1]


def _terms(entry: Entry) -> frozenset[str]:
    return frozenset(analyse(entry.text)) - _LIGHT
