"""Write transcripts in the shapes that Claude Code and Codex write them."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta


class ChatFile:
    """A transcript that grows a record at a time. Every method returns the file, so calls chain."""

    def __init__(self, home, folder, id=None, days_ago=0):
        self.id = id or str(uuid.uuid4())
        self.folder = str(folder)
        self.time = datetime.now(UTC) - timedelta(days=days_ago, hours=1)
        self.path = self.place(home)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.calls = 0
        self.begin()

    def raw(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def write(self, **record):
        self.time += timedelta(seconds=1)
        stamp = self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return self.raw(json.dumps({"timestamp": stamp, **record}).encode() + b"\n")

    def next_call(self):
        self.calls += 1
        return f"call{self.calls}"


class ClaudeChat(ChatFile):
    host = "claude"

    def place(self, home):
        return home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", self.folder) / f"{self.id}.jsonl"

    def begin(self):
        self.write(type="queue-operation", operation="enqueue", sessionId=self.id)

    def record(self, kind, **fields):
        return self.write(**{"type": kind, "isSidechain": False, "cwd": self.folder, **fields})

    def person(self, content, **fields):
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def agent(self, text):
        return self.record("assistant", message={"content": [{"type": "text", "text": text}]})

    def tool(self, name, arguments, output, failed=False):
        call = self.next_call()
        use = {"type": "tool_use", "id": call, "name": name, "input": arguments}
        self.record("assistant", message={"content": [use]})
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        return self.person([result])

    def shell(self, command, output, code=0):
        return self.tool("Bash", {"command": command}, f"Exit code {code}\n" * bool(code) + output, code != 0)

    def mcp(self, server, tool, output):
        return self.tool(f"mcp__{server}__{tool}", {}, [{"type": "text", "text": output}])

    def edit(self, file):
        return self.tool("Edit", {"file_path": file, "old_string": "a", "new_string": "b"}, "Updated.")

    def hook(self, text):
        return self.record("attachment", attachment={"type": "hook_additional_context", "content": [text]})


class LegacyCodexChat(ChatFile):
    host = "codex"

    def place(self, home):
        return home / f".codex/sessions/{self.time:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"

    def begin(self):
        self.write(type="session_meta", payload={"id": self.id, "cwd": self.folder, "source": "cli"})
        self.sent("user", "<environment_context>\n<shell>bash</shell>\n</environment_context>")

    def event(self, kind, **payload):
        return self.write(type="event_msg", payload={"type": kind, **payload})

    def response(self, kind, **payload):
        return self.write(type="response_item", payload={"type": kind, **payload})

    def sent(self, role, text):
        return self.response("message", role=role, content=[{"type": "input_text", "text": text}])

    def person(self, text):
        return self.sent("user", text).event("user_message", message=text)

    def agent(self, text):
        return self.event("agent_message", message=text).sent("assistant", text)

    def shell(self, command, output, code=0):
        call = self.next_call()
        self.response(
            "function_call", name="exec_command", arguments=json.dumps({"cmd": command}), call_id=call
        )
        self.ran(command, output, code)
        header = f"Wall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n"
        return self.response("function_call_output", call_id=call, output=header + output)

    def ran(self, command, output, code):
        """A legacy file has no record of its own for a command."""

    def mcp(self, server, tool, output):
        call = self.next_call()
        self.response("function_call", namespace=f"mcp__{server}", name=tool, arguments="{}", call_id=call)
        return self.response("function_call_output", call_id=call, output=[{"text": output}])

    def edit(self, file):
        return self.event("patch_apply_end", changes={file: {"type": "update"}})

    def hook(self, text):
        return self.sent("developer", text)


class CodexChat(LegacyCodexChat):
    def item(self, kind, **fields):
        return self.event("item_completed", item={"type": kind, **fields})

    def person(self, text):
        return self.sent("user", text).item("UserMessage", content=[{"type": "text", "text": text}])

    def agent(self, text):
        return self.item("AgentMessage", content=[{"type": "Text", "text": text}]).sent("assistant", text)

    def ran(self, command, output, code):
        shell = ["/bin/bash", "-lc", command]
        self.item("CommandExecution", command=shell, aggregated_output=output, exit_code=code)

    def edit(self, file):
        return self.item("FileChange", changes={file: {"type": "update"}})


EVERY_FORMAT = [ClaudeChat, CodexChat, LegacyCodexChat]
