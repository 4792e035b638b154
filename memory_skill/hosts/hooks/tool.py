"""A tool has run: a line in the activity log, and the memory of its error or of its file."""

import contextlib
import json
import os

from memory_skill.hosts.hooks import inject, prompt
from memory_skill.hosts.hooks.call import EDIT, SHELL, Call, Envelope, ToolUse
from memory_skill.hosts.hooks.session import SHOWN, Session, checksum
from memory_skill.model import Entry
from memory_skill.operations import activity
from memory_skill.operations.workspace import Workspace

WORK = "work-"  # starts the marks that count a session's edits and commands, for the nudge

_ERROR_HEADING = "Memory that matches this error:"
_COMMAND_CHARACTERS = 200
_FILE_HEADING = "Memory about the files just touched:"
_MOST_WORDS = 30  # of a command; a longer one is a script or a file's content


def answer(workspace: Workspace, call: Call) -> Envelope | None:
    session = Session(workspace, call)
    groups = {} if call.dialect.takes_context_at_prompt else {prompt.HEADING: _held(workspace, session)}
    if use := call.dialect.tool_use(call.payload):
        ours = activity.our_command(use.command)
        if use.kind in (SHELL, EDIT):
            with contextlib.suppress(OSError):  # a full disk is no reason to hold back a memory
                _record(workspace, call, session, use, ours)
        if use.error and not ours:
            groups[_ERROR_HEADING] = _matching(workspace, session, use)
        if not ours:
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
    paths = {f"{SHOWN}file-{checksum(os.path.realpath(path))}": path for path in _touched(workspace, use)}
    if not (new := [mark for mark in paths if not session.has(mark)]):
        return []
    from memory_skill.operations.citing import entries_citing

    found = entries_citing(workspace, [paths[mark] for mark in new])
    fresh = [entry for entry in found if not session.has(SHOWN + entry.id)]
    won = [mark for mark in new if session.claim(mark)]  # only now, in case the search ran out of time
    return inject.unseen(session, fresh[: inject.MOST_ENTRIES]) if won else []


def _touched(workspace: Workspace, use: ToolUse) -> list[str]:
    """A command touches the files that it names: that is how Codex reads."""
    words = (word.strip("'\";") for word in use.command.split(None, _MOST_WORDS)[:_MOST_WORDS])
    named = filter(os.path.isfile, (os.path.join(workspace.start, word) for word in words))
    return [*(os.path.join(workspace.start, path) for path in use.files), *named]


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
