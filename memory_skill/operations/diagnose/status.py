"""Status: what memory holds here, and whether hooks have been at work. It changes nothing."""

from memory_skill.errors import warn
from memory_skill.model import BOTH, OPEN_KINDS, PROJECT
from memory_skill.operations.diagnose.hook_health import last_fired
from memory_skill.operations.read.overview import stats
from memory_skill.operations.working.handoff import handoff
from memory_skill.results.diagnose import Status
from memory_skill.workspace.workspace import Workspace

# Every call looks at every fragment, and MEMORY.md shows none. This many is about a sprint of a busy team.
FOLD_DUE_FRAGMENTS = 100

_SETTINGS = ("shared", "auto_capture", "prompt_recall", "nudge")


def status(workspace: Workspace) -> Status:
    """Summarise the project. Open work is taken from the handoff, so that the two cannot disagree."""
    refusal = workspace.repository.refusal if workspace.repository else None
    obstacles = [why for store in workspace.stores(PROJECT) for why in (store.left_out(), store.foreign())]
    for why in filter(None, (refusal, *obstacles)):
        warn(why)
    scopes = stats(workspace, BOTH)
    state = handoff(workspace, BOTH, history=False)
    kinds = [entry.kind for entry in (*state.pinned, *state.risks, *state.todos)]
    return Status(
        state.project,
        str(workspace.root),
        state.branch,
        scopes,
        {kind: kinds.count(kind) for kind in OPEN_KINDS},
        state.checkpoint,
        state.last_session,
        last_fired(workspace),
        {name: getattr(workspace.settings, name) for name in _SETTINGS},
        any(each.scope == PROJECT and each.fragments >= FOLD_DUE_FRAGMENTS for each in scopes),
    )
