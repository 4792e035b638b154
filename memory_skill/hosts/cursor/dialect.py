"""Cursor. Built from its documentation: it has not been run."""

from memory_skill.hosts.hooks.call import EDIT, READ, SHELL, Dialect, Envelope, Payload, ToolUse

_FILE_TOOLS = {"Write": EDIT, "Edit": EDIT, "StrReplace": EDIT, "Delete": EDIT, "Read": READ}


class Cursor(Dialect):
    prompt_event = "beforeSubmitPrompt"
    mute_events = (prompt_event, "postToolUseFailure")

    def session(self, payload: Payload) -> str:
        return payload.text("conversation_id", "session_id")

    def folder(self, payload: Payload) -> str:
        """Return the workspace's root: few events have `cwd`, and a user-level hook runs in ~/.cursor."""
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
        if payload.get("is_interrupt"):
            return ToolUse(SHELL, command=given.text("command"))
        result, error = payload.part("tool_output"), payload.text("error_message")
        output = f"{result.text('stdout', 'output')}\n{result.text('stderr')}\n{error}"
        failed = bool(result.get("exitCode") or error)
        return ToolUse(SHELL, command=given.text("command"), output=output, failed=failed)

    def may_continue(self, payload: Payload) -> bool:
        return payload.text("status") == "completed" and not payload.get("loop_count")

    def context(self, event: str, text: str) -> Envelope:
        return {"additional_context": text}

    def subagent_context(self, payload: Payload, text: str) -> None:
        return None

    def refusal(self, text: str) -> Envelope:
        return {"permission": "deny", "user_message": text, "agent_message": text}

    def continuation(self, text: str) -> Envelope:
        return {"followup_message": text}


DIALECT = Cursor()
