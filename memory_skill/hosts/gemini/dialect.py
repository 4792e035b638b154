"""Gemini CLI. It names its events differently, and states an exit code in the text for the model."""

import re

from memory_skill.hosts.hooks.call import EDIT, READ, SHELL, Dialect, Payload, ToolUse

_FILE_TOOLS = {"replace": EDIT, "write_file": EDIT, "read_file": READ}
_FAILURE = r"(?m)^Exit Code: -?[1-9]\d*$"
_TRAILER = 300  # characters at the end that hold the exit code; before them is the command's own output


class Gemini(Dialect):
    prompt_event = "BeforeAgent"
    tool_event = "AfterTool"

    def tool_use(self, payload: Payload) -> ToolUse | None:
        name, given = payload.text("tool_name"), payload.part("tool_input")
        response = payload.part("tool_response")
        if name == "run_shell_command":
            failed = bool(
                response.get("error") or re.search(_FAILURE, response.text("llmContent")[-_TRAILER:])
            )
            error = response.text("returnDisplay", "llmContent") if failed else ""
            return ToolUse(SHELL, command=given.text("command"), error=error, failed=failed)
        if name in _FILE_TOOLS and not response.get("error"):
            return ToolUse(_FILE_TOOLS[name], files=(given.text("file_path", "absolute_path"),))
        return None


DIALECT = Gemini()
