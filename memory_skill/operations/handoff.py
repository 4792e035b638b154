"""Handoff: the current state of a project, for whoever works on it next."""

from collections.abc import Iterable
from typing import NamedTuple

from memory_skill.model import (
    BELIEFS,
    EXPERIENCES,
    PREFERENCE,
    PROJECT,
    REFLECTIONS,
    WORLD_KNOWLEDGE,
    Entry,
    Filter,
)
from memory_skill.operations import activity
from memory_skill.operations.workspace import Workspace

SEVERITIES = ("low", "medium", "high", "critical")
DECISION = "decision"

# Open work is shown whole. These parts only ever grow, so each shows its best, and `recall` has the rest.
MOST_KNOWLEDGE = 30
MOST_OF_THE_REST = 10


class Handoff(NamedTuple):
    """Each entry stands in one part only."""

    project: str
    branch: str | None
    pinned: list[Entry]
    checkpoint: Entry | None
    risks: list[Entry]  # the most severe first
    todos: list[Entry]  # with open threads
    preferences: list[Entry]
    decisions: list[Entry]
    knowledge: list[Entry]  # facts and beliefs, the strongest first
    reflections: list[Entry]
    recent: list[Entry]  # experiences
    last_session: activity.Event | None
    total: int  # the live entries that apply here, shown or not


def handoff(workspace: Workspace, scope: str, *, history: bool = True) -> Handoff:
    """Without `history`, reflections and recent experiences are left out: the brief has no room for them."""
    view = workspace.view(scope)
    branch = workspace.repository.branch if workspace.repository else None
    taken: set[str] = set()

    def take(entries: Iterable[Entry], most: int | None = None) -> list[Entry]:
        new = [entry for entry in entries if entry.id not in taken][:most]
        taken.update(entry.id for entry in new)
        return new

    def best(where: Filter, most: int, *, strongest: bool = False) -> list[Entry]:
        return take(view.entries(where._replace(here=True), most + len(taken), strongest=strongest), most)

    working = view.entries(Filter(kinds=("checkpoint", "risk", "todo", "thread"), here=True))
    checkpoints = take(entry for entry in working if entry.kind == "checkpoint")
    pinned = take(view.entries(Filter(pinned=True, here=True)))
    return Handoff(
        project=workspace.settings.name or (workspace.identity or workspace.root).name,
        branch=branch,
        pinned=pinned,
        checkpoint=_latest(checkpoints, branch, workspace.settings.shared),
        risks=sorted(take(entry for entry in working if entry.kind == "risk"), key=_severity, reverse=True),
        todos=take(working),
        preferences=best(Filter(context=PREFERENCE), MOST_OF_THE_REST),
        decisions=best(Filter(context=DECISION), MOST_OF_THE_REST),
        knowledge=best(Filter((WORLD_KNOWLEDGE, BELIEFS)), MOST_KNOWLEDGE, strongest=True),
        reflections=best(Filter((REFLECTIONS,)), MOST_OF_THE_REST) if history else [],
        recent=best(Filter((EXPERIENCES,)), MOST_OF_THE_REST) if history else [],
        last_session=activity.last_summary(workspace),
        total=view.count(Filter(here=True)),
    )


def _latest(checkpoints: list[Entry], branch: str | None, shared: bool) -> Entry | None:
    """This branch's own, if it has one. Within a day, the scope that checkpoints go to now is the later."""
    return max(
        [entry for entry in checkpoints if not entry.is_global] or checkpoints,
        key=lambda entry: (entry.branch == branch, entry.date or "", (entry.scope == PROJECT) == shared),
        default=None,
    )


def _severity(risk: Entry) -> int:
    given = risk.tags.get("severity", "").lower()
    return SEVERITIES.index(given if given in SEVERITIES else "medium")
