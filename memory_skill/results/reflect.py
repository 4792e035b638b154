"""The results of reflection and maintenance."""

from typing import NamedTuple

from memory_skill.results.entries import UNCHANGED


class Excerpt(NamedTuple):
    """As much of an entry as a judgement needs. A whole one costs five times the tokens."""

    id: str
    scope: str
    section: str
    text: str
    entities: tuple[str, ...]
    date: str | None
    confidence: float | None
    outcome: str | None
    kind: str | None
    status: str
    live: bool


class WorklistItem(NamedTuple):
    kind: str
    key: str  # what a `keep` verdict names
    note: str
    entries: list[Excerpt]  # what the item is about
    evidence: list[Excerpt]  # what bears on that
    dependents: list[Excerpt]  # what rests on it


class Changed(NamedTuple):
    action: str  # as in the plan; or retire or summarise, which need none
    status: str
    entry: Excerpt | None
    reason: str | None


class Reflected(NamedTuple):
    status: str  # applied, unchanged or spooled
    changes: list[Changed]
    worklist: list[WorklistItem]
    left_out: int  # items that did not fit in the budget

    def after(self, earlier: "Reflected") -> "Reflected":
        status = earlier.status if self.status == UNCHANGED else self.status
        return self._replace(status=status, changes=earlier.changes + self.changes)


class MaintenanceFinding(NamedTuple):
    kind: str
    note: str
    entries: list[Excerpt]


class MaintenanceReport(NamedTuple):
    findings: list[MaintenanceFinding]
    counts: dict[str, int]  # of each kind, whether listed or not
