"""A session starts, resumes, or goes on after compaction: the brief."""

from memory_skill.errors import ConfigError, LimitError, NotReadyError, StoreError
from memory_skill.hosts.hooks import inject
from memory_skill.hosts.hooks.call import Call, Envelope
from memory_skill.hosts.hooks.limit import OutOfTime
from memory_skill.hosts.hooks.session import SHOWN, Session
from memory_skill.model import BOTH, PROJECT, USER
from memory_skill.operations.delivery.brief import brief
from memory_skill.operations.diagnose.hook_health import record_failure
from memory_skill.output.fence import fenced, harmless
from memory_skill.output.lines import shortened
from memory_skill.results.working import Brief
from memory_skill.workspace.workspace import Workspace

_TOO_SLOW = "Memory took too long to load. `memory-skill brief` shows it."
_CAUSE_BYTES = 400


def answer(workspace: Workspace, call: Call) -> Envelope | None:
    session, source = Session(workspace, call), call.payload.text("source")
    if source in ("compact", "clear"):  # the model no longer has what it was shown
        session.release(SHOWN)
    try:
        made = _brief_of_what_can_be_read(workspace, call)
    except NotReadyError:
        session.claim(inject.TOLD_NOT_READY)
        text = inject.NOT_READY
    except OutOfTime as error:  # as when git walks a huge history; the command has no limit, and caches it
        _log(workspace, call, error)
        text = _TOO_SLOW
    else:
        text = "" if made.empty else made.text
        inject.ShownInSession(session).note(entry for entry in made.entries if entry.id not in made.cut)
    if not text or not session.claim_briefly(f"{source}\n{text}"):
        return None
    return call.dialect.context("SessionStart", fenced(text.split("\n")))


def failure_notice(call: Call, error: Exception) -> Envelope:
    """Tell the agent that a fault in the files leaves it without memory, which nobody would notice else."""
    return call.dialect.context("SessionStart", fenced([_notice("Memory", error)]))


def _brief_of_what_can_be_read(workspace: Workspace, call: Call) -> Brief:
    """Compose the brief. If one scope cannot be read, say so and give the other."""
    sound, fault = [], None
    for scope in (USER, PROJECT):
        try:
            sound += [scope for store in workspace.stores(scope) if workspace.index(store)]
        except (ConfigError, LimitError, StoreError) as error:
            fault = scope, error
    if fault is None:
        unread = next((store.skipped.get(store.folder) for store in workspace.stores(PROJECT)), None)
        return brief(workspace, BOTH, notice=harmless(unread.message) if unread else "")
    if not sound:
        raise fault[1]
    _log(workspace, call, fault[1])
    return brief(workspace, sound[0], notice=_notice(f"The {fault[0]} scope of memory", fault[1]))


def _notice(subject: str, error: Exception) -> str:
    cause = shortened(" ".join(harmless(str(error)).split()), _CAUSE_BYTES)
    return f"{subject} cannot be read, and the person may not know. {cause}"


def _log(workspace: Workspace, call: Call, error: BaseException) -> None:
    record_failure("session-start", call.host, str(workspace.start), str(error))
