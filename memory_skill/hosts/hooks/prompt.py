"""The person sends a prompt: the few entries that clearly bear on it, or nothing."""

from memory_skill.errors import NotReadyError
from memory_skill.hosts.hooks import inject
from memory_skill.hosts.hooks.call import Call, Envelope
from memory_skill.hosts.hooks.session import WAITING, Session
from memory_skill.operations.delivery.auto_recall import relevant
from memory_skill.operations.delivery.prompt_context import block, prompt_context
from memory_skill.workspace.workspace import Workspace

NUDGE_PREFIX = "[memory-skill]"

# Prompts that nobody typed: a subagent's result in Claude Code, and our nudge as each host sends it back.
_NOT_TYPED = ("<task-notification>", "<hook_prompt", "Stop hook feedback:", NUDGE_PREFIX)


def answer(workspace: Workspace, call: Call) -> Envelope | None:
    when, session = workspace.settings.prompt_recall, Session(workspace, call)
    typed = _typed(call.payload.text("prompt"))
    if "#private" in typed.lower():
        _hide_if_private(workspace, call, typed)
    if when == "off" or not typed or (when == "first" and session.has("prompted")):
        return None
    event = call.event or call.dialect.prompt_event
    if call.dialect.prompt_event in call.dialect.mute_events:
        found = relevant(workspace, typed)
        if when != "first" or session.claim("prompted"):
            session.release(WAITING)
            inject.postpone(session, (match.entry for match in found))
        return None
    try:
        text = prompt_context(workspace, typed, inject.ShownInSession(session), call.session)
    except NotReadyError:
        if not session.claim(inject.TOLD_NOT_READY, if_unknown=False):
            raise
        return call.dialect.context(event, block([inject.NOT_READY]))
    if when == "first":
        session.claim("prompted")
    return call.dialect.context(event, text) if text else None


def _hide_if_private(workspace: Workspace, call: Call, typed: str) -> None:
    from memory_skill.importers.transcripts.records import PRIVATE_MARK
    from memory_skill.operations.chats.privacy import make_private

    if call.session and PRIVATE_MARK.search(typed) and Session(workspace, call).claim_briefly("private"):
        make_private(workspace, call.session)


def _typed(prompt: str) -> str:
    """Return what the person typed of a prompt."""
    if "<" in prompt or "&lt;" in prompt:
        from memory_skill.output.fence import without_injected

        prompt = without_injected(prompt)
    prompt = prompt.strip()
    return "" if prompt.startswith(_NOT_TYPED) else prompt
