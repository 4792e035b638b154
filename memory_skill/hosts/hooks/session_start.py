"""A session starts, resumes, or goes on after compaction: the brief."""

import contextlib

from memory_skill.errors import NotReadyError
from memory_skill.hosts.hooks import inject
from memory_skill.hosts.hooks.call import Call, Envelope
from memory_skill.hosts.hooks.limit import OutOfTime
from memory_skill.hosts.hooks.session import SHOWN, Session
from memory_skill.model import BOTH
from memory_skill.operations.delivery.brief import brief
from memory_skill.operations.diagnose.hook_health import record_failure
from memory_skill.output.fence import fenced
from memory_skill.workspace.workspace import Workspace

_TOO_SLOW = "Memory took too long to load. `memory-skill brief` shows it."


def answer(workspace: Workspace, call: Call) -> Envelope | None:
    session, source = Session(workspace, call), call.payload.text("source")
    if source in ("compact", "clear"):  # the model no longer has what it was shown
        session.release(SHOWN)
    try:
        made = brief(workspace, BOTH)
    except NotReadyError:
        session.claim(inject.TOLD_NOT_READY)
        text = inject.NOT_READY
    except OutOfTime as error:  # as when git walks a huge history; the command has no limit, and caches it
        with contextlib.suppress(OSError):
            record_failure("session-start", call.host, str(workspace.start), str(error))
        text = _TOO_SLOW
    else:
        text = "" if made.empty else made.text
        inject.unseen(session, (entry for entry in made.entries if entry.id not in made.cut))
    if not text or not session.claim_briefly(f"{source}\n{text}"):
        return None
    return call.dialect.context("SessionStart", fenced(text.split("\n")))
