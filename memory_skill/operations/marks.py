"""The marks "stale" and "disputed", which a live entry gets as it is loaded."""

import contextlib
from functools import cached_property
from typing import TYPE_CHECKING

from memory_skill.model import Entry
from memory_skill.operations.disputes import Forks
from memory_skill.operations.workspace import Workspace

if TYPE_CHECKING:
    from memory_skill.operations.anchors.entries import Anchors

STALE = "stale"
DISPUTED = "disputed"


class Marks:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._forks: dict[str, Forks] = {}

    def on(self, entry: Entry) -> Entry:
        found = ((STALE, self._is_stale(entry)), (DISPUTED, self._is_disputed(entry)))
        return entry._replace(marks=(*entry.marks, *(mark for mark, holds in found if holds)))

    @cached_property
    def anchors(self) -> "Anchors":
        from memory_skill.operations.anchors.entries import Anchors

        return Anchors(self.workspace)

    def _is_stale(self, entry: Entry) -> bool:
        if not entry.files:
            return False
        from memory_skill.operations.anchors.tree import OutOfTimeError

        with contextlib.suppress(OutOfTimeError):
            return bool(self.anchors.faults(entry, quick=True))
        return False

    def _is_disputed(self, entry: Entry) -> bool:
        store = next((store for store in self.workspace.stores() if store.scope == entry.scope), None)
        if not (entry.supersedes and store):
            return False
        index = self.workspace.index(store)
        if (forks := self._forks.get(entry.scope)) is None or forks.state is not index.state:
            forks = self._forks[entry.scope] = Forks(index)
        return entry.id in forks.rivals
