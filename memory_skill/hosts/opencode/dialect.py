"""OpenCode, as our plugin speaks for it: see plugin.js."""

from memory_skill.hosts.hooks.call import EDIT, READ, SHELL, Dialect, Envelope, Payload, ToolUse
from memory_skill.hosts.patches import patched_files

_FILE_TOOLS = {"edit": EDIT, "write": EDIT, "apply_patch": EDIT, "read": READ}


class OpenCode(Dialect):
    def tool_use(self, payload: Payload) -> ToolUse | None:
        name, given = payload.text("tool_name"), payload.part("tool_input")
        if name in _FILE_TOOLS:
            files = (given.text("filePath"), *patched_files(given.text("patchText")))
            return ToolUse(_FILE_TOOLS[name], files=files)
        if name != "bash":
            return None
        response = payload.part("tool_response")
        failed = None if response.get("exit") is None else response["exit"] != 0
        return ToolUse(SHELL, command=given.text("command"), output=response.text("output"), failed=failed)

    def context(self, event: str, text: str) -> Envelope:
        return {"context": text}

    def refusal(self, text: str) -> Envelope:
        return {"refusal": text}

    def continuation(self, text: str) -> Envelope:
        return {"continuation": text}


DIALECT = OpenCode()
