"""A tool has run: a line in the activity log, and the memory of its error or of its file."""

import contextlib
import json

from memory_skill.hosts.hooks import inject, prompt
from memory_skill.hosts.hooks.call import EDIT, SHELL, Call, Envelope, ToolUse
from memory_skill.hosts.hooks.session import SHOWN, Session, checksum
from memory_skill.model import Entry
from memory_skill.operations import activity
from memory_skill.operations.workspace import Workspace

WORK = "work-"  # starts the marks that count a session's edits and commands, for the nudge

_ERROR_HEADING = "Memory that matches this error:"
_COMMAND_CHARACTERS = 200
_FILE_HEADING = "Memory about this file:"


def answer(workspace: Workspace, call: Call) -> Envelope | None:
    session = Session(workspace, call)
    groups = {prompt.HEADING: _held(workspace, session)}
    if use := call.dialect.tool_use(call.payload):
        ours = activity.our_command(use.command)
        if use.kind in (SHELL, EDIT):
            with contextlib.suppress(OSError):  # a full disk is no reason to hold back a memory
                _record(workspace, call, session, use, ours)
        if use.error and not ours:
            groups[_ERROR_HEADING] = _matching(workspace, session, use)
        groups[_FILE_HEADING] = _citing(workspace, session, use)
    text = inject.block(workspace, groups)
    event = call.payload.text("hook_event_name")
    return call.dialect.context(event or call.dialect.tool_event, text) if text else None


def _held(workspace: Workspace, session: Session) -> list[Entry]:
    """What a prompt found, in a host whose prompt event cannot carry it."""
    entries = (workspace.view().get(id) for id in session.release(prompt.HELD))
    return inject.unseen(session, (entry for entry in entries if entry and entry.live))


def _record(workspace: Workspace, call: Call, session: Session, use: ToolUse, ours: str | None) -> None:
    identity = json.dumps([call.payload.get("tool_use_id"), use.command, use.files, use.failed])
    if workspace.settings.nudge and not ours:
        session.claim(f"{WORK}{use.kind}-{checksum(identity + str(call.payload.get('tool_input')))}")
    if not workspace.settings.auto_capture or not session.claim_briefly(identity):
        return
    if use.command.strip():
        kind = activity.FAILED if use.failed else activity.COMMAND
        activity.record(workspace, kind, ours or use.command, call.host, call.session)
    for path in use.files:
        activity.record(
            workspace, activity.EDIT, activity.shown_path(workspace, path), call.host, call.session
        )


def _citing(workspace: Workspace, session: Session, use: ToolUse) -> list[Entry]:
    """The entries about files that the session touches for the first time."""
    paths = {SHOWN + "file-" + checksum(path): path for path in (str(workspace.start / f) for f in use.files)}
    if not (new := [mark for mark in paths if not session.has(mark)]):
        return []
    from memory_skill.operations.citing import entries_citing

    found = entries_citing(workspace, [paths[mark] for mark in new])
    if not [mark for mark in new if session.claim(mark)]:
        return []
    fresh = [entry for entry in found if not session.has(SHOWN + entry.id)]
    return inject.unseen(session, fresh[: inject.MOST_ENTRIES])


def _matching(workspace: Workspace, session: Session, use: ToolUse) -> list[Entry]:
    """Shown at its first error even if a prompt has brought it up before: this is when it matters."""
    from memory_skill.hosts.hooks.symptoms import shares_a_symptom, symptoms

    lines = symptoms(use.error)
    if not lines:  # as when grep finds nothing
        return []
    command = use.command.strip().partition("\n")[0][:_COMMAND_CHARACTERS]
    near = inject.relevant(workspace, "\n".join((*lines, command)))
    found = [entry for entry in near if shares_a_symptom(entry.text, lines, command)][:1]
    first = [entry for entry in found if session.claim(f"{SHOWN}at-error-{entry.id}")]
    inject.unseen(session, first)
    return first
