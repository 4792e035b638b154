"""Codex. It sends a command's output with no exit code, so a failure has to be told from the words."""

import re

from memory_skill.hosts.hooks.call import EDIT, SHELL, Dialect, Payload, ToolUse
from memory_skill.hosts.patches import patched_files

_EXIT_CODE = r"(?im)^(?:exit code:?|process exited with code) (-?\d{1,10})\s*$"
_HEADER = 400  # characters before the command's own output, in the versions that state an exit code


class Codex(Dialect):
    def tool_use(self, payload: Payload) -> ToolUse | None:
        name, given = payload.text("tool_name"), payload.part("tool_input")
        command = given.text("command", "cmd", "input", "patch") or payload.text("tool_input")
        if name == "apply_patch":
            return ToolUse(EDIT, files=patched_files(command))
        if name != "Bash":
            return None
        output = payload.text("tool_response")
        head = output[:_HEADER]
        code = re.search(_EXIT_CODE, head) if "code" in head.lower() else None
        return ToolUse(SHELL, command=command, output=output, failed=int(code[1]) != 0 if code else None)


DIALECT = Codex()
