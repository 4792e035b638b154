"""Our handlers in a host's hook file, among other people's."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memory_skill.hosts.wiring import templates
from memory_skill.hosts.wiring.host import HOOKS, FileEdit
from memory_skill.hosts.wiring.jsontext import JsonText, Route


class Hook(NamedTuple):
    """The host's name for an event, ours, and the tools that it is limited to."""

    trigger: str
    event: str
    matcher: str | None = None


class HookFile(NamedTuple):
    host: str
    hooks: tuple[Hook, ...]
    timeout: int = templates.HOOK_TIMEOUT_SECONDS  # in the host's unit
    flat: bool = False  # Cursor's shape: a version, and handlers that are not in groups
    comments: bool = False  # whether the host accepts them

    def piece(self, path: Path) -> FileEdit:
        return FileEdit(HOOKS, path, self.add, self.remove)

    def add(self, text: str) -> str:
        """Add what is missing. A handler that is there, even one tuned or wired by hand, stays as it is."""
        document = JsonText(text, comments=self.comments)
        if self.flat and "version" not in document.data:
            document.add(("version",), 1)
        for hook in self.hooks:
            wired = re.compile(rf"memory[-_]skill\W*\shook {hook.event}\b")
            if not any(wired.search(command) for _, command in _handlers(document, hook.trigger)):
                document.append(("hooks", hook.trigger), self._entry(hook))
        return document.text

    def remove(self, text: str, keep: Collection[str] = ()) -> str:
        if templates.COMMAND not in text:
            return text
        document = JsonText(text, comments=self.comments)
        for hook in self.hooks:
            line = templates.hook_line(hook.event, self.host)
            for route, command in reversed(list(_handlers(document, hook.trigger))):
                if command == line:
                    document.remove(_with_its_group(document, route), keep)
        return text if document.text == text else document.text_or_nothing(keep)

    def _entry(self, hook: Hook) -> dict[str, Any]:
        handler = {"command": templates.hook_line(hook.event, self.host), "timeout": self.timeout}
        entry: dict[str, Any] = handler if self.flat else {"hooks": [{"type": "command", **handler}]}
        return {"matcher": hook.matcher, **entry} if hook.matcher else entry


def _handlers(document: JsonText, trigger: str) -> Iterator[tuple[Route, str]]:
    """The route and the command line of every handler of an event, in either shape."""
    for number, entry in enumerate(document.get("hooks", trigger, like=[])):
        route: Route = ("hooks", trigger, number)
        if not isinstance(entry, dict):
            continue
        if not isinstance(entry.get("hooks"), list):
            yield route, str(entry.get("command"))
            continue
        for place, handler in enumerate(entry["hooks"]):
            if isinstance(handler, dict):
                yield (*route, "hooks", place), str(handler.get("command"))


def _with_its_group(document: JsonText, route: Route) -> Route:
    """A group's last handler takes the group along, matcher and all."""
    _, trigger, number, *inside = route
    if inside and len(document.data["hooks"][trigger][number]["hooks"]) == 1:
        return route[:3]
    return route
