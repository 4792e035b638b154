"""Copilot. Its CLI reads an answer's top level and VS Code reads `hookSpecificOutput`, so both are filled.

The VS Code half is built from its documentation and source: it has not been run.
"""

import os
import re

from memory_skill.hosts.hooks.call import EDIT, READ, SHELL, Dialect, Envelope, Payload, ToolUse
from memory_skill.hosts.patches import patched_files

HOOK_FILE_NAME = "hooks/memory-skill.json"  # in a project's .github, or in the person's own folder

_SHELLS = ("Bash", "bash", "powershell", "run_in_terminal")
_READERS = ("Read", "read_file")
_EDITORS = ("Edit", "Write", "apply_patch", "create_file", "replace_string_in_file")
_EXIT_CODE = r"<[^<>\n]* exit code (-?\d{1,10})>\s*\Z"
_TRAILER = 200  # characters at the end that hold the exit code; before them is the command's own output


class Copilot(Dialect):
    def session(self, payload: Payload) -> str:
        """Return the parent's session for a subagent, which is how its start event names it."""
        return payload.text("parent_agent_id", "session_id", "sessionId")

    def has_own_hooks(self, folder: str) -> bool:
        own = os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")
        project = os.path.join(os.environ.get("COPILOT_PROJECT_DIR") or folder, ".github")
        return any(os.path.isfile(os.path.join(place, HOOK_FILE_NAME)) for place in (own, project))

    def tool_use(self, payload: Payload) -> ToolUse | None:
        name, given = payload.text("tool_name"), payload.part("tool_input")
        if name in _SHELLS:
            output = payload.part("tool_result").text("text_result_for_llm")
            if code := output and re.search(_EXIT_CODE, output[-_TRAILER:]):
                output = output[: -len(code[0])]
            output = output or payload.text("tool_response", "error")
            return ToolUse(
                SHELL,
                command=given.text("command"),
                output=output,
                failed=int(code[1]) != 0 if code else None,
            )
        if "error" in payload:
            return None
        if name == "multi_replace_string_in_file" and isinstance(changes := given.get("replacements"), list):
            paths = (Payload(change).text("filePath") for change in changes if isinstance(change, dict))
            return ToolUse(EDIT, files=tuple(dict.fromkeys(paths)))
        if name not in (*_READERS, *_EDITORS):
            return None
        patched = patched_files(given.text("input", "patch") or payload.text("tool_input"))
        return ToolUse(READ if name in _READERS else EDIT, files=(given.text("path", "filePath"), *patched))

    def may_continue(self, payload: Payload) -> bool:
        """Return whether the main agent's turn ended by itself. A subagent's end is the same event."""
        return super().may_continue(payload) and not self.subagent(payload)

    def context(self, event: str, text: str) -> Envelope:
        return _in_both_forms(event, {"additionalContext": text})

    def refusal(self, text: str) -> Envelope:
        return _in_both_forms("PreToolUse", {"permissionDecision": "deny", "permissionDecisionReason": text})

    def continuation(self, text: str) -> Envelope:
        return _in_both_forms("Stop", super().continuation(text))


def _in_both_forms(event: str, answer: Envelope) -> Envelope:
    return {**answer, "hookSpecificOutput": {"hookEventName": event, **answer}}


DIALECT = Copilot()
