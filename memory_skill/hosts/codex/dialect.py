"""Codex. It sends a command's output with no exit code, so a failure has to be told from the words."""

import re

from memory_skill.hosts.hooks.call import EDIT, SHELL, Dialect, Payload, ToolUse

_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$"
_EXIT_CODE = r"(?im)^(?:exit code:?|process exited with code) (-?\d{1,10})\s*$"
# These print files and history, where the word "error" says nothing about the command.
_VIEWER = r"\s*(?:cat|sed|head|tail|nl|less|grep|rg|ls|find|git\s+(?:diff|log|show|grep|blame))\b[^;&]*\Z"


class Codex(Dialect):
    def tool_use(self, payload: Payload) -> ToolUse | None:
        name, given = payload.text("tool_name"), payload.part("tool_input")
        command = given.text("command", "cmd", "input", "patch") or payload.text("tool_input")
        if name == "apply_patch":
            return ToolUse(EDIT, files=tuple(re.findall(_PATCHED_FILE, command)))
        if name != "Bash":
            return None
        output = payload.text("tool_response")
        if code := re.search(_EXIT_CODE, output[:400]):
            failed = int(code[1]) != 0
            return ToolUse(SHELL, command=command, error=output if failed else "", failed=failed)
        from memory_skill.operations.delivery.symptoms import ends_badly

        suspect = not re.match(_VIEWER, command) and ends_badly(output)
        return ToolUse(SHELL, command=command, error=output if suspect else "")


DIALECT = Codex()
