"""Claude Code. A command that fails has an event of its own, `PostToolUseFailure`."""

from memory_skill.hosts.hooks.call import EDIT, READ, SHELL, Dialect, Payload, ToolUse

_FILE_TOOLS = {"Edit": EDIT, "MultiEdit": EDIT, "NotebookEdit": EDIT, "Write": EDIT, "Read": READ}


class Claude(Dialect):
    def tool_use(self, payload: Payload) -> ToolUse | None:
        name, given = payload.text("tool_name"), payload.part("tool_input")
        failed = payload.text("hook_event_name") == "PostToolUseFailure"
        if name in ("Bash", "PowerShell"):
            if payload.get("is_interrupt"):
                return ToolUse(SHELL, command=given.text("command"))
            response = payload.part("tool_response")
            output = payload.text("error") or f"{response.text('stdout')}\n{response.text('stderr')}"
            return ToolUse(SHELL, command=given.text("command"), output=output, failed=failed)
        if name in _FILE_TOOLS and not failed:
            return ToolUse(_FILE_TOOLS[name], files=(given.text("file_path", "notebook_path"),))
        return None


DIALECT = Claude()
