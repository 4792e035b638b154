"""What a host hands to a hook, and the dialect that most hosts speak."""

import contextlib
import json
import os
import sys

from memory_skill.errors import LimitError, UsageError

_MOST_BYTES = 32 * 1024 * 1024  # a tool's payload holds the whole file that it read or wrote

SHELL, EDIT, READ = "shell", "edit", "read"

Envelope = dict[str, object]


class Payload(dict[str, object]):
    """A JSON object from a host. A field that is missing, or of another type, reads as empty."""

    def text(self, *names: str) -> str:
        """Return the first of these fields that holds some text."""
        return next((value for name in names if isinstance(value := self.get(name), str) and value), "")

    def part(self, name: str) -> "Payload":
        """Return an inner object, which some hosts send as JSON in a string."""
        value = self.get(name)
        if isinstance(value, str) and value.startswith("{"):
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(value)
        return Payload(value if isinstance(value, dict) else {})


class ToolUse:
    """A tool call in terms that all hosts share.

    `output` is what a command printed. `failed` is what its exit status says, or None if the host gives none.
    """

    def __init__(
        self,
        kind: str,
        *,
        command: str = "",
        files: tuple[str, ...] = (),
        output: str = "",
        failed: bool | None = False,
    ) -> None:
        self.kind = kind
        self.command = command
        self.files = tuple(path for path in files if path and "\0" not in path)
        self.output = output
        self.failed = failed


class Dialect:
    """What Claude Code, Codex and Gemini CLI share. Each host overrides where it differs."""

    prompt_event = "UserPromptSubmit"
    tool_event = "PostToolUse"
    mute_events: tuple[str, ...] = ()  # those that cannot carry context

    def session(self, payload: Payload) -> str:
        return payload.text("session_id")

    def subagent(self, payload: Payload) -> str:
        """Return what tells a subagent from its parent and its siblings, or nothing in the main agent."""
        return payload.text("agent_id")

    def folder(self, payload: Payload) -> str:
        return payload.text("cwd")

    def has_own_hooks(self, folder: str) -> bool:
        """Return whether this host is wired itself, so that it need not answer to another host's wiring."""
        return False

    def tool_use(self, payload: Payload) -> ToolUse | None:
        """Read a tool call, before or after it runs. Return None for a tool that is of no interest."""
        raise NotImplementedError

    def may_continue(self, payload: Payload) -> bool:
        """Return whether the turn ended by itself, and not after a hook had already prolonged it."""
        return not payload.get("stop_hook_active")

    def context(self, event: str, text: str) -> Envelope:
        """Wrap text for the model. Add nothing: Codex drops an envelope with a key that it does not know."""
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def subagent_context(self, payload: Payload, text: str) -> Envelope | None:
        """Wrap text for a subagent that is starting. Return None where nothing can reach it."""
        return self.context("SubagentStart", text)

    def refusal(self, text: str) -> Envelope:
        """Wrap the reason why a tool call is not to run."""
        verdict = {"permissionDecision": "deny", "permissionDecisionReason": text}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}

    def continuation(self, text: str) -> Envelope:
        """Wrap text that makes the agent take one more turn."""
        return {"decision": "block", "reason": text}


class Call:
    """One event of a host."""

    def __init__(self, host: str, dialect: Dialect, payload: Payload) -> None:
        self.host = host
        self.dialect = dialect
        self.payload = payload
        self.session = dialect.session(payload)
        self.event = payload.text("hook_event_name")
        self.subagent = dialect.subagent(payload)


def read_stdin() -> bytes:
    """Read up to the end of input, or of a whole JSON object: a host need not close the pipe."""
    data = bytearray()
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    while chunk := os.read(sys.stdin.fileno(), 1 << 20):
        data += chunk
        if len(data) > _MOST_BYTES:
            raise LimitError("The host sent more than 32 MiB, so this event was passed over.")
        if chunk.rstrip().endswith(b"}") and _object(_decoded(bytes(data))) is not None:
            break
    return bytes(data)


def parse(data: bytes, *, or_prompt: bool) -> Payload:
    """Read a host's JSON. With `or_prompt`, any other input is taken as the prompt itself."""
    text = _decoded(data)
    found = _object(text)
    if or_prompt and (found is None or not {"prompt", "hook_event_name"} & found.keys()):
        return Payload({"prompt": text})
    if found is None and text.strip():
        raise UsageError("Standard input is not a JSON object. A hook takes what its host sends, unchanged.")
    return Payload(found or {})


def _decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")  # PowerShell pipes a BOM, or UTF-16


def _object(text: str) -> dict[str, object] | None:
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
