"""A tool has run: a line in the activity log, and the memory of its error or of its file."""

import contextlib
import json
import os

from memory_skill.hosts.hooks import inject
from memory_skill.hosts.hooks.call import EDIT, SHELL, Call, Envelope, ToolUse
from memory_skill.hosts.hooks.session import SHOWN, Session
from memory_skill.model import Entry
from memory_skill.operations.delivery import auto_recall
from memory_skill.operations.working import activity
from memory_skill.store.places import checksum
from memory_skill.workspace.workspace import Workspace

WORK = "work-"  # starts the marks that count a session's edits and commands, for the nudge

_ERROR_HEADING = "Memory that matches this error:"
_FILE_HEADING = "Memory about the files just touched:"
_HELD_HEADING = "Memory that may bear on this work:"
_MOST_WORDS = 30  # of a command; a longer one is a script or a file's content


def answer(workspace: Workspace, call: Call) -> Envelope | None:
    session, use = Session(workspace, call), call.dialect.tool_use(call.payload)
    ours = activity.our_command(use.command) if use else None
    if use and use.kind in (SHELL, EDIT):
        with contextlib.suppress(OSError):  # a full disk is no reason to hold back a memory
            _record(workspace, call, session, use, ours)
    matching = _matching(workspace, session, use) if use and not ours and _has_failed(use) else []
    if call.event in call.dialect.mute_events:
        inject.hold(session, matching)
        return None
    inject.unseen(session, matching)
    groups = {
        _ERROR_HEADING: matching,
        _HELD_HEADING: inject.held(workspace, session) if call.dialect.mute_events else [],
        _FILE_HEADING: _citing(workspace, session, use) if use and not ours else [],
    }
    text = inject.block(workspace, groups)
    return call.dialect.context(call.event or call.dialect.tool_event, text) if text else None


def _has_failed(use: ToolUse) -> bool:
    """Return whether a command failed: by its exit status, or by its last words where that is lost."""
    if use.failed or not use.output.strip():
        return bool(use.failed)
    if use.failed is False and not any(sign in use.command for sign in "|;&\n"):
        return False
    from memory_skill.operations.delivery.shell import may_hide_a_failure
    from memory_skill.operations.delivery.symptoms import ends_badly

    return may_hide_a_failure(use.command, status_known=use.failed is False) and ends_badly(use.output)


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
    from memory_skill.operations.read.citing import entries_citing

    found = entries_citing(workspace, [paths[mark] for mark in new])
    fresh = [entry for entry in found if not session.has(SHOWN + entry.id)]
    won = [mark for mark in new if session.claim(mark)]  # only now, in case the search ran out of time
    return inject.unseen(session, fresh[: auto_recall.MOST_ENTRIES]) if won else []


def _touched(workspace: Workspace, use: ToolUse) -> list[str]:
    """A command touches the files that it names: that is how Codex reads."""
    words = (word.strip("'\";") for word in use.command.split(None, _MOST_WORDS)[:_MOST_WORDS])
    named = filter(os.path.isfile, (os.path.join(workspace.start, word) for word in words))
    return [*(os.path.join(workspace.start, path) for path in use.files), *named]


def _matching(workspace: Workspace, session: Session, use: ToolUse) -> list[Entry]:
    """Shown at its first error even if a prompt has brought it up before: this is when it matters."""
    entry = auto_recall.matching_error(workspace, use.command, use.output)
    return [entry] if entry and session.claim(f"{SHOWN}at-error-{entry.id}") else []
