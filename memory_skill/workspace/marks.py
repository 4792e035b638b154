"""The marks "stale" and "disputed", which a live entry gets as it is loaded."""

import contextlib
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from memory_skill.index.index import Index, unpack
from memory_skill.index.quotes import QUOTED
from memory_skill.model import Entry
from memory_skill.workspace.workspace import Workspace

if TYPE_CHECKING:
    from memory_skill.workspace.anchored import Anchors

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
        from memory_skill.workspace.anchored import Anchors

        return Anchors(self.workspace)

    def _is_stale(self, entry: Entry) -> bool:
        if not entry.files:
            return False
        from memory_skill.anchors.tree import OutOfTimeError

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


_FORKS = "SELECT target FROM links GROUP BY target HAVING count(*) > 1"
_HEADS = """
WITH RECURSIVE later(stem) AS (
    VALUES (?) UNION SELECT lines.stem FROM later JOIN links ON target = later.stem JOIN lines USING (row)
)
SELECT id, twin, coalesce(merged, data) FROM later CROSS JOIN lines USING (stem)
WHERE id = stem AND status = 'live' AND id NOT IN (SELECT target FROM links) ORDER BY id
"""


class Dispute(NamedTuple):
    corrected: str  # the id of the entry that they both descend from
    rivals: list[Entry]


class Forks:
    """The disputes in one index, as of its last refresh."""

    def __init__(self, index: Index) -> None:
        self.state = index.state
        self.disputes: dict[tuple[str, ...], str] = {}  # the rivals' ids: what they corrected
        for (corrected,) in index.db.execute(_FORKS).fetchall():
            found = index.db.execute(_HEADS, (corrected,))
            heads = {id: twin for id, twin, data in found if not is_generated(unpack(data))}
            if len(set(heads.values())) > 1:  # two that say the same do not disagree
                self.disputes.setdefault(tuple(heads), corrected)
        self.rivals = {id for ids in self.disputes for id in ids}


def disputes(workspace: Workspace, scope: str) -> list[Dispute]:
    view = workspace.view(scope)
    return [
        Dispute(corrected, [entry for id in ids if (entry := view.get(id))])
        for store in workspace.stores(scope)
        for ids, corrected in Forks(workspace.index(store)).disputes.items()
    ]


def is_generated(entry: Entry) -> bool:
    """A summary that only quotes other entries is nobody's opinion, and the next reflect replaces it."""
    return entry.quotes_others and QUOTED in entry.meta and not entry.author
