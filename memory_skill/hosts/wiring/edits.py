"""The kinds of file edit that hosts are wired with."""

import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from memory_skill.errors import ConfigError
from memory_skill.hosts.wiring import lines, markers, templates, tomltext
from memory_skill.hosts.wiring.host import (
    INSTRUCTIONS,
    MCP,
    PERMISSIONS,
    SKILL,
    SUBAGENT,
    FileEdit,
    InstallRoot,
    Kept,
)
from memory_skill.hosts.wiring.jsontext import JsonText
from memory_skill.hosts.wiring.staged import read

_OTHER_SERVER = f"already has its own {templates.SERVER} server"


def peek(path: Path) -> str:
    """Return a file's text, or nothing if it cannot be read."""
    with suppress(ConfigError):
        return read(path).text
    return ""


def peek_json(path: Path, *route: str) -> Any:
    """Return one of a host's settings, or None."""
    with suppress(ConfigError):
        return JsonText(peek(path), comments=True).get(*route[:-1], like={}).get(route[-1])
    return None


def whole_file(part: str, path: Path, content: str) -> FileEdit:
    """Return the edit of a file that is all ours until someone changes it. No content removes the file."""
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
    """Return the edits that place the skill, and clear away what only an older version had."""
    folder, former = skills_folder / templates.SKILL_NAME, skills_folder / templates.FORMER_SKILL_NAME
    files = {folder / name: content for name, content in templates.skill_files().items()}
    entry = peek(folder / "SKILL.md")
    if entry and not markers.has_stamp(entry):  # another skill of that name: add nothing to its folder
        files = {folder / "SKILL.md": files[folder / "SKILL.md"]}
    else:
        files = dict.fromkeys(_stamped_files(folder), "") | files
    retired = [whole_file(SKILL, path, "") for path in _stamped_files(former)]
    entry = peek(former / "SKILL.md")
    if entry and not markers.is_untouched(entry):  # a skill that stays needs the pages that it links to
        retired = [
            edit if edit.path.name == "SKILL.md" else edit._replace(add=_unchanged) for edit in retired
        ]
    return [whole_file(SKILL, path, content) for path, content in files.items()] + retired


def _stamped_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("**/*")) if path.is_file() and markers.has_stamp(peek(path))]


def subagent(folder: Path, root: InstallRoot, *frontmatter: str, suffix: str = ".md") -> FileEdit:
    """Return the edit that defines the subagent, in a host's folder of them."""
    content = templates.subagent(*frontmatter, vendored=root.vendored)
    return whole_file(SUBAGENT, folder / f"{templates.SUBAGENT_NAME}{suffix}", content)


def allow_rules(
    path: Path, route: tuple[str, str], rules: Sequence[str], *, comments: bool = False
) -> FileEdit:
    """Return the edit that puts rules in a host's list of what needs no permission."""

    def add(text: str) -> str:
        document = JsonText(text, comments=comments)
        for rule in rules:
            if rule not in document.get(*route, like=[]):
                document.append(route, rule)
        return document.text

    def remove(text: str, keep: Collection[str] = ()) -> str:
        if lines.COMMAND not in text:
            return text
        document = JsonText(text, comments=comments)
        for number, rule in reversed(list(enumerate(document.get(*route, like=[])))):
            if rule in rules:
                document.remove((*route, number), keep)
        return text if document.text == text else document.text_or_nothing(keep)

    return FileEdit(PERMISSIONS, path, add, remove)


def block(path: Path, root: InstallRoot) -> FileEdit:
    """Return the edit that keeps our instructions in a file of the person's."""
    body = templates.instructions(root)
    return FileEdit(INSTRUCTIONS, path, lambda text: markers.put_block(text, body), _cut_block)


def former_block(path: Path) -> FileEdit:
    """Return the edit that adds no block to a file, but takes out one that an earlier install left."""
    return FileEdit(INSTRUCTIONS, path, _unchanged, _cut_block)


def _unchanged(text: str) -> str:
    return text


def _cut_block(text: str, keep: Collection[str] = ()) -> str:
    return markers.cut_block(text)


def server(*arguments: str) -> dict[str, Any]:
    """Return the MCP server's command. Hosts start it without a shell, and only a shell can extend PATH."""
    if sys.platform == "win32":  # it has no `sh`, and every program there gets the person's whole PATH
        return {"command": lines.COMMAND, "args": ["mcp", *arguments]}
    if not arguments:
        return {"command": "sh", "args": ["-c", lines.SERVER_LINE]}
    return {"command": "sh", "args": ["-c", f'{lines.SERVER_LINE} "$@"', "sh", *arguments]}


def json_server(
    path: Path, definition: dict[str, Any], *, parent: str = "mcpServers", comments: bool = False
) -> FileEdit:
    """Return the edit that registers our MCP server in a JSON file."""
    route = (parent, templates.SERVER)

    def add(text: str) -> str:
        document = JsonText(text, comments=comments)
        present = document.get(route[0], like={}).get(route[1])
        if present is None:
            document.add(route, definition)
        elif not _is_our_server(present):
            raise Kept(_OTHER_SERVER)
        return document.text

    def remove(text: str, keep: Collection[str] = ()) -> str:
        if lines.COMMAND not in text:
            return text
        document = JsonText(text, comments=comments)
        if not _is_our_server(document.get(route[0], like={}).get(route[1])):
            return text
        document.remove(route, keep)
        return document.text_or_nothing(keep)

    return FileEdit(MCP, path, add, remove)


def toml_server(path: Path, definition: dict[str, Any]) -> FileEdit:
    """Return the edit that registers our MCP server in a TOML file."""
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
        if lines.COMMAND in text and _is_our_server(present(text)):
            return tomltext.remove_table(text, parent, templates.SERVER)
        return text

    return FileEdit(MCP, path, add, remove)


def _is_our_server(definition: Any) -> bool:
    if not isinstance(definition, dict):
        return False
    command, arguments = definition.get("command"), definition.get("args")
    words = (
        command
        if isinstance(command, list)
        else [command, *(arguments if isinstance(arguments, list) else ())]
    )
    if sys.platform == "win32" and words[:2] == [lines.COMMAND, "mcp"]:
        return True
    return any(str(word).startswith(lines.SERVER_LINE) for word in words)
