"""The results of reflection and maintenance."""

from typing import NamedTuple

from memory_skill.results.entries import UNCHANGED


class Excerpt(NamedTuple):
    """As much of an entry as a judgement needs. A whole one costs five times the tokens.

    The fields are those of `Entry`. `text` is one line, and ends in … where it was cut.
    """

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
    """Something that needs a verdict."""

    kind: str  # contradiction, belief, cluster, stale, code, thread, rule, knowledge, duplicates or untitled
    key: str  # what a `keep` verdict names
    note: str  # why it is listed
    entries: list[Excerpt]  # what the item is about
    evidence: list[Excerpt]  # what bears on that
    dependents: list[Excerpt]  # what rests on it


class Changed(NamedTuple):
    """What a verdict, or the upkeep, did."""

    action: str  # as in the plan; or retire, date or summarise, which need none
    status: str  # such as added, merged, kept or unchanged
    entry: Excerpt | None  # as it is afterwards
    reason: str | None  # the figures or ids behind the change, then the verdict's own reason


class Reflected(NamedTuple):
    """What a reflect changed, and what is left for a judge."""

    status: str  # applied, unchanged or spooled
    changes: list[Changed]  # those of the verdicts first, in their order
    worklist: list[WorklistItem]  # most valuable first
    left_out: int  # items that did not fit in the budget

    def after(self, earlier: "Reflected") -> "Reflected":
        """Return this result with the changes of an earlier round before its own."""
        status = earlier.status if self.status == UNCHANGED else self.status
        return self._replace(status=status, changes=earlier.changes + self.changes)


class MaintenanceFinding(NamedTuple):
    """One thing to do."""

    kind: str  # one of the keys of `MaintenanceReport.counts`
    note: str  # why it is listed
    entries: list[Excerpt]  # what it is about
    command: str = ""  # does it in a POSIX shell, once the entries have been read
    diff: str | None = None  # a patch to AGENTS.md, for the person to accept


class MaintenanceReport(NamedTuple):
    """The things to do in a store."""

    findings: list[MaintenanceFinding]  # most pressing first
    counts: dict[str, int]  # of each kind, whether listed or not
