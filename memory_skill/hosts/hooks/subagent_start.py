"""A subagent starts, without its parent's context: the standing rules, and how to reach the rest."""

from memory_skill.hosts.hooks.call import Call, Envelope
from memory_skill.hosts.hooks.inject import ShownInSession
from memory_skill.hosts.hooks.session import Session
from memory_skill.operations.delivery.brief import subagent_brief
from memory_skill.output.fence import fenced
from memory_skill.workspace.workspace import Workspace


def answer(workspace: Workspace, call: Call) -> Envelope | None:
    if not (made := subagent_brief(workspace)).text:
        return None
    if call.subagent:  # without an id, a sibling would be taken for this hook wired twice
        session = Session(workspace, call)
        ShownInSession(session).note(made.entries)
        if not session.claim_briefly(made.text):
            return None
    return call.dialect.subagent_context(call.payload, fenced(made.text.split("\n")))
