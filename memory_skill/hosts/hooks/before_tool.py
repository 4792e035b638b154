"""A command is about to run: hold it once if an entry is tied to it. This never grants a permission."""

from memory_skill.folders import checksum
from memory_skill.hosts.hooks.call import Call, Envelope
from memory_skill.hosts.hooks.inject import ShownInSession
from memory_skill.hosts.hooks.session import Session
from memory_skill.operations.delivery.holds import reason_to_hold
from memory_skill.workspace.workspace import Workspace


def answer(workspace: Workspace, call: Call) -> Envelope | None:
    use, session = call.dialect.tool_use(call.payload), Session(workspace, call)
    if not (use and use.command):
        return None

    def claim(meeting: str) -> bool:
        """Record a hold, and tell whether it is new. Unrecorded, the repeat would be held too."""
        return session.claim(f"before-{checksum(meeting)}", if_unknown=False)

    reason = reason_to_hold(workspace, use.command, claim, ShownInSession(session))
    return call.dialect.refusal(reason) if reason else None
