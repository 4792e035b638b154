"""Handoff: the current state of a project, for whoever works on it next."""

from collections.abc import Iterable, Iterator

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
from memory_skill.operations.working import activity
from memory_skill.output.fence import credited_line
from memory_skill.output.lines import plural
from memory_skill.results.activity import Event
from memory_skill.results.working import Handoff
from memory_skill.workspace.workspace import Workspace

SEVERITIES = ("low", "medium", "high", "critical")
DECISION = "decision"

# Open work is shown whole. These parts only ever grow, so each shows its best, and `recall` has the rest.
MOST_KNOWLEDGE = 30
MOST_OF_THE_REST = 10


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


def handoff_lines(state: Handoff) -> Iterator[str]:
    made_on = f" (on {state.checkpoint.branch})" if state.checkpoint and state.checkpoint.branch else ""
    parts = {
        "Pinned": state.pinned,
        f"Checkpoint{made_on}": [state.checkpoint] if state.checkpoint else [],
        "Open risks": state.risks,
        "Open todos": state.todos,
        "Preferences": state.preferences,
        "Decisions": state.decisions,
        "Knowledge": state.knowledge,
        "Reflections": state.reflections,
        "Recent experiences": state.recent,
    }
    yield f"# Handoff: {state.project}{f' on {state.branch}' if state.branch else ''}"
    if state.last_session:
        yield from ("", "## Last session", event_line(state.last_session))
    for title, entries in parts.items():
        if entries:
            yield from ("", f"## {title}", *map(credited_line, entries))
    if left_out := state.total - sum(map(len, parts.values())):
        yield from ("", f'{plural(left_out, "more entry", "more entries")}: `memory-skill recall "topic"`.')
    elif not state.total:
        yield 'Nothing is remembered here yet. To start: `memory-skill checkpoint "where the work stands"`.'


def event_line(event: Event) -> str:
    when = event.time[:16].replace("T", " ")
    head = " ".join(filter(None, (f"{when}Z", event.agent, event.kind, event.id)))
    return " ".join(f"{head}: {event.text}".split())
