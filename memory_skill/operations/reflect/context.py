"""What a worklist or a report is made from: this project's live entries, read once."""

from functools import cached_property
from typing import NamedTuple

from memory_skill.model import BELIEFS, BOTH, OPEN_KINDS, Entry, Filter
from memory_skill.operations.read.explain import resolve
from memory_skill.operations.read.usage import opened
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.likeness import Corpus, Pair, terms_of
from memory_skill.write.relations import Relation, relations
from memory_skill.write.subjects import is_lesson, subjects

# The newest entries looked at through each entity or term of a belief or thread. Where those are many they
# share a fixed allowance, down to the least, which keeps the work linear.
_MOST_BEARING, _LEAST_BEARING, _BEARING_ALLOWANCE = 200, 20, 10_000


class Bearing(NamedTuple):
    entry: Entry
    direct: bool  # whether it shares an entity
    share: float  # of the terms of the entry that it bears on


class ReflectContext:
    """Only `own`, the entries of the scope that was asked for, may be changed. Any entry may be evidence."""

    def __init__(self, workspace: Workspace, scope: str) -> None:
        self.workspace = workspace
        self.today = workspace.today
        self.scope = scope
        self.scopes = {store.scope for store in workspace.stores(scope)}
        self.view = workspace.view(BOTH).for_changing(scope)
        self.entries = self.view.entries(Filter(here=True))
        self.own = [entry for entry in self.entries if entry.scope in self.scopes]
        self._live = {entry.id: entry for entry in self.entries}

    def lessons(self, *sections: str) -> list[Entry]:
        """Return the lessons that may be changed, newest first: those of these sections, or all."""
        return [e for e in self.own if (not sections or e.section in sections) and is_lesson(e)]

    def has(self, entry: Entry) -> bool:
        """Tell whether an entry is live and belongs here."""
        return entry.id in self._live

    def get(self, id: str) -> Entry | None:
        """Return the entry with this id, dead or alive, or its copy in the project if it was promoted."""
        return self._live.get(id) or resolve(self.view, id)

    def dependents(self, entry: Entry) -> list[Entry]:
        """Return the live entries that rest on this one. A summary that only lists it does not."""
        return self._dependents.get(entry.id, [])

    def times_opened(self, entry: Entry) -> int:
        """Return how often agents on this machine have opened an entry, or those that it replaced."""
        return sum(self.opened[id][0] for id in (entry.id, *entry.supersedes) if id in self.opened)

    def related(self, kind: str) -> list[Relation]:
        """Return the pairs with this relation, most alike first."""
        return [relation for relation in self._relations if relation.kind == kind]

    def bearing_on(self, entry: Entry) -> list[Bearing]:
        """Return the lessons that share an entity or some wording with an entry, closest first."""
        corpus, terms, newest = self._corpus, terms_of(entry.text), self._bearing_reach
        direct = {at for name in subjects(self.view, entry) for at in self._about.get(name, [])[:newest]}
        own = set(terms)
        found = [
            Bearing(
                corpus.entries[at], at in direct, len(own.intersection(corpus.terms[at])) / (len(own) or 1)
            )
            for at in direct.union(corpus.worded_like(terms, newest))
            if corpus.entries[at].id != entry.id
        ]
        found.sort(key=lambda b: (b.direct / 2 + b.share, b.entry.date or "", b.entry.id), reverse=True)
        return found

    @cached_property
    def opened(self) -> dict[str, tuple[int, str]]:
        """How often each id was opened, and on which day last."""
        return opened(self.workspace)

    @cached_property
    def _corpus(self) -> Corpus:
        return Corpus(list(filter(is_lesson, self.entries)))

    @cached_property
    def _relations(self) -> list[Relation]:
        def may_change(pair: Pair) -> bool:
            return pair.newer.scope in self.scopes or pair.older.scope in self.scopes

        return list(relations(self._corpus, filter(may_change, self._corpus.pairs())))

    @cached_property
    def _about(self) -> dict[str, list[int]]:
        """The places in the corpus of the lessons about each subject."""
        places: dict[str, list[int]] = {}
        for place, entry in enumerate(self._corpus.entries):
            for name in subjects(self.view, entry):
                places.setdefault(name, []).append(place)
        return places

    @cached_property
    def _bearing_reach(self) -> int:
        asking = sum(entry.section == BELIEFS or entry.kind in OPEN_KINDS for entry in self.own)
        return min(max(_BEARING_ALLOWANCE // (asking or 1), _LEAST_BEARING), _MOST_BEARING)

    @cached_property
    def _dependents(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = {}
        for entry in self.entries:
            for id in () if entry.quotes_others else entry.derived_from:
                source = self.get(id)
                found.setdefault(source.id if source else id, []).append(entry)
        return found
