"""Cursor. Built from its documentation: it has not been run."""

from memory_skill.hosts.hooks.call import EDIT, READ, SHELL, Dialect, Envelope, Payload, ToolUse

_FILE_TOOLS = {"Write": EDIT, "Edit": EDIT, "StrReplace": EDIT, "Delete": EDIT, "Read": READ}


class Cursor(Dialect):
    prompt_event = "beforeSubmitPrompt"
    mute_events = (prompt_event, "postToolUseFailure")

    def session(self, payload: Payload) -> str:
        return payload.text("conversation_id", "session_id")

    def folder(self, payload: Payload) -> str:
        """Only some events have `cwd`, and a user-level hook runs in ~/.cursor."""
        roots = payload.get("workspace_roots")
        if isinstance(roots, list) and roots and isinstance(roots[0], str):
            return roots[0]
        return payload.text("cwd")

    def tool_use(self, payload: Payload) -> ToolUse | None:
        name, given = payload.text("tool_name"), payload.part("tool_input")
        if name in _FILE_TOOLS and "error_message" not in payload:
            return ToolUse(_FILE_TOOLS[name], files=(given.text("file_path", "path"),))
        if name != "Shell":
            return None
        output = payload.part("tool_output")
        failed = bool(output.get("exitCode") or payload.text("error_message")) and not payload.get(
            "is_interrupt"
        )
        said = f"{output.text('stdout', 'output')}\n{output.text('stderr')}\n{payload.text('error_message')}"
        return ToolUse(SHELL, command=given.text("command"), error=said if failed else "", failed=failed)

    def may_continue(self, payload: Payload) -> bool:
        return payload.text("status") == "completed" and not payload.get("loop_count")

    def context(self, event: str, text: str) -> Envelope:
        return {"additional_context": text}

    def continuation(self, text: str) -> Envelope:
        return {"followup_message": text}


DIALECT = Cursor()
