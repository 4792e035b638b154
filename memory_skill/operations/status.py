"""Status: what memory holds here, and whether hooks have been at work. It changes nothing."""

from typing import Any, NamedTuple

from memory_skill.model import BOTH, Entry
from memory_skill.operations.activity import Event
from memory_skill.operations.handoff import handoff
from memory_skill.operations.hook_health import last_fired
from memory_skill.operations.master import OPEN_KINDS
from memory_skill.operations.overview import ScopeStats, stats
from memory_skill.operations.workspace import Workspace

_SETTINGS = ("shared", "auto_capture", "prompt_recall", "nudge")


class Status(NamedTuple):
    name: str
    root: str
    branch: str | None
    scopes: list[ScopeStats]
    open: dict[str, int]  # by kind, for this project
    checkpoint: Entry | None
    last_session: Event | None
    hooks_ran: dict[str, str]  # by host: the last time in this project, in UTC
    settings: dict[str, Any]


def status(workspace: Workspace) -> Status:
    """Taken from the handoff, so that the two cannot disagree on where work stands."""
    state = handoff(workspace, BOTH, history=False)
    kinds = [entry.kind for entry in (*state.pinned, *state.risks, *state.todos)]
    return Status(
        state.project,
        str(workspace.root),
        state.branch,
        stats(workspace, BOTH),
        {kind: kinds.count(kind) for kind in OPEN_KINDS},
        state.checkpoint,
        state.last_session,
        last_fired(workspace),
        {name: getattr(workspace.settings, name) for name in _SETTINGS},
    )
