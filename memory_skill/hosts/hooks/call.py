"""What a host hands to a hook, and the dialect that most hosts speak."""

import contextlib
import json
import os
import sys
from typing import Any

from memory_skill.errors import LimitError, UsageError
from memory_skill.text import Encoding

_MOST_BYTES = 32 * 1024 * 1024  # a tool's payload holds the whole file that it read or wrote

SHELL, EDIT, READ = "shell", "edit", "read"

Envelope = dict[str, Any]


class Payload(dict[str, Any]):
    """A JSON object from a host. A field that is missing, or of another type, reads as empty."""

    def text(self, *names: str) -> str:
        return next((value for name in names if isinstance(value := self.get(name), str) and value), "")

    def part(self, name: str) -> "Payload":
        """An inner object, which some hosts send as JSON in a string."""
        value = self.get(name)
        if isinstance(value, str) and value.startswith("{"):
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(value)
        return Payload(value if isinstance(value, dict) else {})


class ToolUse:
    """`error` is the output of a command that failed or seems to have; `failed` is the host's word for it."""

    def __init__(
        self,
        kind: str,
        *,
        command: str = "",
        files: tuple[str, ...] = (),
        error: str = "",
        failed: bool = False,
    ) -> None:
        self.kind = kind
        self.command = command
        self.files = tuple(path for path in files if path and "\0" not in path)
        self.error = error
        self.failed = failed


class Dialect:
    """What Claude Code, Codex and Gemini CLI share. Each host overrides where it differs."""

    prompt_event = "UserPromptSubmit"
    tool_event = "PostToolUse"
    mute_events: tuple[str, ...] = ()  # those that cannot carry context

    def session(self, payload: Payload) -> str:
        return payload.text("session_id")

    def folder(self, payload: Payload) -> str:
        return payload.text("cwd")

    def tool_use(self, payload: Payload) -> ToolUse | None:
        """None for a tool that is of no interest."""
        raise NotImplementedError

    def may_continue(self, payload: Payload) -> bool:
        """Whether the turn ended by itself, and not after a hook had already prolonged it."""
        return not payload.get("stop_hook_active")

    def context(self, event: str, text: str) -> Envelope:
        """Nothing may be added to this: Codex drops an envelope with a key that it does not know."""
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def continuation(self, text: str) -> Envelope:
        return {"decision": "block", "reason": text}


class Call:
    def __init__(self, host: str, dialect: Dialect, payload: Payload) -> None:
        self.host = host
        self.dialect = dialect
        self.payload = payload
        self.session = dialect.session(payload)
        self.event = payload.text("hook_event_name")
        self.subagent = payload.text("agent_id")


def read_stdin() -> bytes:
    """Up to the end of input, or of a whole JSON object: a host need not close the pipe."""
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
    """With `or_prompt`, input that is not a host's JSON is taken as the prompt itself."""
    text = _decoded(data)
    found = _object(text)
    if or_prompt and (found is None or not {"prompt", "hook_event_name"} & found.keys()):
        return Payload({"prompt": text})
    if found is None and text.strip():
        raise UsageError("Standard input is not a JSON object. A hook takes what its host sends, unchanged.")
    return Payload(found or {})


def _decoded(data: bytes) -> str:
    encoding = Encoding.of(data)  # PowerShell adds a BOM to what it pipes
    return data[len(encoding.bom) :].decode(encoding.name, "replace")


def _object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
