"""What a hook does besides answering. It runs outside the sandbox, so it can write where an agent cannot."""

import contextlib

from memory_skill.errors import LockError
from memory_skill.hosts.hooks.call import Call
from memory_skill.hosts.hooks.session import Session
from memory_skill.operations.diagnose import hook_health
from memory_skill.store import spool
from memory_skill.workspace.workspace import Workspace

_LOCK_SECONDS = 0.3  # whoever holds the lock drains the spool too, or else the next hook does


def note_fired(workspace: Workspace, host: str) -> None:
    with contextlib.suppress(OSError):
        hook_health.record_fired(workspace, host)


def after(workspace: Workspace, event: str, call: Call) -> None:
    _drain(workspace)
    if event == "stop":
        Session(workspace, call).remove_brief_claims()
    if event == "session-start":
        Session(workspace, call).remove_old_sessions()
        if workspace.settings.backfill:
            from memory_skill.hosts.background import start_if_due

            start_if_due(workspace, call.session)


def _drain(workspace: Workspace) -> None:
    if not any(spool.waiting(store) for store in workspace.stores()):
        return
    from memory_skill.write.commit import drain

    with contextlib.suppress(LockError):
        drain(workspace, _LOCK_SECONDS)
