"""The kinds of piece that hosts are wired with."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from memory_skill.errors import ConfigError
from memory_skill.hosts.wiring import markers, templates, tomltext
from memory_skill.hosts.wiring.host import INSTRUCTIONS, MCP, SKILL, FileEdit, InstallRoot, Kept
from memory_skill.hosts.wiring.jsontext import JsonText
from memory_skill.hosts.wiring.staged import read

_OTHER_SERVER = f"already has its own {templates.SERVER} server"


def peek(path: Path) -> str:
    """A file's text, for a decision that can do without it."""
    with suppress(ConfigError):
        return read(path).text
    return ""


def peek_json(path: Path, *route: str) -> Any:
    """One of a host's settings, or None."""
    with suppress(ConfigError):
        return JsonText(peek(path), comments=True).get(*route[:-1], like={}).get(route[-1])
    return None


def whole_file(part: str, path: Path, content: str) -> FileEdit:
    """A file that is all ours, until someone edits it."""
    ours = markers.stamped(content, path.suffix) if content else ""

    def remove(text: str, keep: Collection[str] = ()) -> str:
        if markers.is_untouched(text):
            return ""
        if markers.has_stamp(text):
            raise Kept("was edited by hand; delete it yourself if the edits can go")
        return text

    def add(text: str) -> str:
        if remove(text):
            raise Kept("was not written by memory-skill; move it away to get ours")
        return text if text.replace("\r\n", "\n") == ours else ours

    return FileEdit(part, path, add, remove)


def skill(skills_folder: Path) -> list[FileEdit]:
    folder = skills_folder / templates.NAME
    files = templates.skill_files()
    entry = peek(folder / "SKILL.md")
    if entry and not markers.has_stamp(entry):  # another skill of that name: add nothing to its folder
        return [whole_file(SKILL, folder / "SKILL.md", files["SKILL.md"])]
    for path in sorted(folder.glob("**/*")):
        if path.is_file() and markers.has_stamp(peek(path)):  # clear away what only an older version had
            files.setdefault(path.relative_to(folder).as_posix(), "")
    return [whole_file(SKILL, folder / name, content) for name, content in files.items()]


def block(path: Path, site: InstallRoot) -> FileEdit:
    body = templates.instructions(site)
    return FileEdit(INSTRUCTIONS, path, lambda text: markers.put_block(text, body), _cut_block)


def former_block(path: Path) -> FileEdit:
    """A file that the host no longer needs our block in, though it may have once."""
    return FileEdit(INSTRUCTIONS, path, lambda text: text, _cut_block)


def _cut_block(text: str, keep: Collection[str] = ()) -> str:
    return markers.cut_block(text)


def server(*arguments: str) -> dict[str, Any]:
    """The MCP server's command. Hosts start it without a shell, and only a shell can extend PATH."""
    if not arguments:
        return {"command": "sh", "args": ["-c", templates.SERVER_LINE]}
    return {"command": "sh", "args": ["-c", f'{templates.SERVER_LINE} "$@"', "sh", *arguments]}


def json_server(path: Path, definition: dict[str, Any], *, comments: bool = False) -> FileEdit:
    route = ("mcpServers", templates.SERVER)

    def add(text: str) -> str:
        document = JsonText(text, comments=comments)
        present = document.get(route[0], like={}).get(route[1])
        if present is None:
            document.add(route, definition)
        elif not _is_our_server(present):
            raise Kept(_OTHER_SERVER)
        return document.text

    def remove(text: str, keep: Collection[str] = ()) -> str:
        if templates.COMMAND not in text:
            return text
        document = JsonText(text, comments=comments)
        if not _is_our_server(document.get(route[0], like={}).get(route[1])):
            return text
        document.remove(route, keep)
        return document.text_or_nothing(keep)

    return FileEdit(MCP, path, add, remove)


def toml_server(path: Path, definition: dict[str, Any]) -> FileEdit:
    parent = "mcp_servers"

    def present(text: str) -> Any:
        servers = tomltext.load(text).get(parent, {})
        if not isinstance(servers, dict):
            raise ConfigError(f"has an {parent} that is not a table; correct it")
        return servers.get(templates.SERVER)

    def add(text: str) -> str:
        if present(text) is None:
            return tomltext.add_table(text, parent, templates.SERVER, definition)
        if not _is_our_server(present(text)):
            raise Kept(_OTHER_SERVER)
        return text

    def remove(text: str, keep: Collection[str] = ()) -> str:
        if templates.COMMAND in text and _is_our_server(present(text)):
            return tomltext.remove_table(text, parent, templates.SERVER)
        return text

    return FileEdit(MCP, path, add, remove)


def _is_our_server(definition: Any) -> bool:
    arguments = definition.get("args") if isinstance(definition, dict) else None
    return isinstance(arguments, list) and any(str(a).startswith(templates.SERVER_LINE) for a in arguments)
