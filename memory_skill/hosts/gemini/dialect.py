"""Gemini CLI. It names its events differently, and states an exit code in the text for the model."""

import re

from memory_skill.hosts.hooks.call import EDIT, READ, SHELL, Dialect, Envelope, Payload, ToolUse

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
            trailer = response.text("llmContent")[-_TRAILER:]
            failed = bool(response.get("error") or ("Exit Code" in trailer and re.search(_FAILURE, trailer)))
            output = response.text("returnDisplay", "llmContent")
            return ToolUse(SHELL, command=given.text("command"), output=output, failed=failed)
        if name in _FILE_TOOLS and not response.get("error"):
            return ToolUse(_FILE_TOOLS[name], files=(given.text("file_path", "absolute_path"),))
        return None

    def subagent_context(self, payload: Payload, text: str) -> Envelope | None:
        """Put the text before the subagent's task. There is no event for its start, only the tool call."""
        if not (task := payload.part("tool_input").text("prompt")) or task.startswith(text):
            return None
        given = {**payload.part("tool_input"), "prompt": f"{text}\n\n{task}"}  # it replaces every argument
        return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": given}}

    def refusal(self, text: str) -> Envelope:
        return {"decision": "deny", "reason": text}


DIALECT = Gemini()
