"""Status: what memory holds here, and whether hooks have been at work. It changes nothing."""

from memory_skill.model import BOTH, OPEN_KINDS
from memory_skill.operations.diagnose.hook_health import last_fired
from memory_skill.operations.read.overview import stats
from memory_skill.operations.working.handoff import handoff
from memory_skill.results.diagnose import Status
from memory_skill.workspace.workspace import Workspace

_SETTINGS = ("shared", "auto_capture", "prompt_recall", "nudge")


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
