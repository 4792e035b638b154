"""A turn ends: one summary in the activity log, and the nudge for those who asked for it."""

from memory_skill.hosts.hooks.call import EDIT, SHELL, Call, Envelope
from memory_skill.hosts.hooks.prompt import NUDGE_PREFIX
from memory_skill.hosts.hooks.session import WORK, Session
from memory_skill.operations.activity import activity, capture
from memory_skill.workspace.workspace import Workspace

NUDGE = (
    f"{NUDGE_PREFIX} Before you finish, run memory-skill's task-done sweep. If this work taught something "
    "that the code does not show (a cause, a dead end, a decision, a correction from the person), save each "
    'with `memory-skill remember "..."`. If work is unfinished, run `memory-skill checkpoint "..."` with '
    "where it stands and what is next. If there is nothing to save, just stop. You will not be asked again."
)

# Real work is an edit among a few steps, or an investigation. A question answered by a look is neither.
_STEPS_WITH_AN_EDIT = 3
_COMMANDS_ALONE = 8


def answer(workspace: Workspace, call: Call) -> Envelope | None:
    session = Session(workspace, call)
    summary = workspace.settings.auto_capture and activity.summary_due(workspace, call.host, call.session)
    if summary and session.claim_briefly(summary):
        activity.record(workspace, capture.SUMMARY, summary, call.host, call.session)
    if not (workspace.settings.nudge and call.dialect.may_continue(call.payload) and _has_worked(session)):
        return None
    # Codex has no limit of its own on forced turns, so a nudge that cannot be recorded is not given.
    return call.dialect.continuation(NUDGE) if session.claim("nudged", if_unknown=False) else None


def _has_worked(session: Session) -> bool:
    edits, commands = (len(session.claimed(WORK + kind)) for kind in (EDIT, SHELL))
    return edits + commands >= _STEPS_WITH_AN_EDIT if edits else commands >= _COMMANDS_ALONE
