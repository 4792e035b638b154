"""The marks "stale" and "disputed", which a live entry gets as it is loaded."""

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from memory_skill.index.disputes import Forks
from memory_skill.index.index import Index
from memory_skill.model import PROJECT, USER, Entry

if TYPE_CHECKING:
    from memory_skill.workspace.anchored import Anchors

STALE = "stale"
DISPUTED = "disputed"


class Marks:
    """Adds the marks. Its arguments give the anchors and a scope's index, and are called only at need."""

    def __init__(self, anchors: Callable[[], "Anchors"], index_of: Callable[[str], Index]) -> None:
        self._anchors = anchors
        self._index_of = index_of
        self._forks: dict[str, Forks] = {}

    def on(self, entry: Entry) -> Entry:
        """Return the entry with the marks that hold for it."""
        found = ((STALE, self._is_stale(entry)), (DISPUTED, self._is_disputed(entry)))
        return entry._replace(marks=(*entry.marks, *(mark for mark, holds in found if holds)))

    def _is_stale(self, entry: Entry) -> bool:
        if not entry.files:
            return False
        from memory_skill.anchors.tree import OutOfTimeError

        with contextlib.suppress(OutOfTimeError):
            return bool(self._anchors().faults(entry, quick=True))
        return False

    def _is_disputed(self, entry: Entry) -> bool:
        if not entry.supersedes or entry.scope not in (USER, PROJECT):
            return False
        index = self._index_of(entry.scope)
        if (forks := self._forks.get(entry.scope)) is None or forks.state is not index.state:
            forks = self._forks[entry.scope] = Forks(index)
        return entry.id in forks.rivals
