"""What a worklist or a report is made from: this project's live entries, read once."""

from functools import cached_property

from memory_skill.model import BOTH, Entry, Filter
from memory_skill.operations.read.explain import resolve
from memory_skill.operations.reflect.likeness import Corpus, Pair
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.subjects import is_lesson


class ReflectContext:
    """Only `own`, the entries of the scope that was asked for, may be changed. Any entry may be evidence."""

    def __init__(self, workspace: Workspace, scope: str) -> None:
        self.workspace = workspace
        self.today = workspace.today
        self.scope = scope
        self.scopes = {store.scope for store in workspace.stores(scope)}
        self.view = workspace.view(BOTH)
        self.entries = self.view.entries(Filter(here=True))
        self.own = [entry for entry in self.entries if entry.scope in self.scopes]
        self._live = {entry.id: entry for entry in self.entries}

    def lessons(self, *sections: str) -> list[Entry]:
        return [entry for entry in self.own if entry.section in sections and is_lesson(entry)]

    def has(self, entry: Entry) -> bool:
        return entry.id in self._live

    def get(self, id: str) -> Entry | None:
        return self._live.get(id) or resolve(self.view, id)

    def dependents(self, entry: Entry) -> list[Entry]:
        """The live entries that name this one as a source."""
        return self._dependents.get(entry.id, [])

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self.view, list(filter(is_lesson, self.entries)))

    @cached_property
    def pairs(self) -> list[Pair]:
        """The entries that are alike, where at least one of the two may be changed."""
        return [
            p for p in self.corpus.pairs() if p.newer.scope in self.scopes or p.older.scope in self.scopes
        ]

    @cached_property
    def _dependents(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = {}
        for entry in self.entries:
            for id in entry.derived_from:
                source = self.get(id)
                found.setdefault(source.id if source else id, []).append(entry)
        return found
