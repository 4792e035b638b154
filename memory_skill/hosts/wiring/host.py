"""What describes a host, and the place that is being wired."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

SKILL = "skill"
SUBAGENT = "subagent"
INSTRUCTIONS = "instructions"
HOOKS = "hooks"
MCP = "mcp"
PARTS = (SKILL, SUBAGENT, INSTRUCTIONS, HOOKS, MCP)


class InstallRoot(NamedTuple):
    """A project's root, or the home folder when `user` is set.

    `master` and `store` are where the instructions send a reader, as they should be written there.
    """

    root: Path
    user: bool = False
    master: str = "MEMORY.md"
    store: str = "memory"

    def show(self, path: Path) -> str:
        if not path.is_relative_to(self.root):
            return str(path)
        return ("~/" if self.user else "") + path.relative_to(self.root).as_posix()


class Remove(Protocol):
    def __call__(self, text: str, /, keep: Collection[str] = ()) -> str:
        """`keep` holds JSON pointers to the containers that stay even when this leaves them empty."""


class FileEdit(NamedTuple):
    """Our share of one file, as two functions from its text to its new text.

    An empty text stands for no file. Both raise ConfigError for a file that they cannot safely change,
    and Kept for one that is the person's.
    """

    part: str
    path: Path
    add: Callable[[str], str]
    remove: Remove


class Kept(Exception):
    """The person's own version stands where ours would go. That is their choice, not a failure."""


class Host(NamedTuple):
    name: str
    title: str
    folder: Callable[[InstallRoot], Path]  # where its settings are
    commands: tuple[str, ...]  # that show it to be installed
    pieces: Callable[[InstallRoot], list[FileEdit]]
    approvals: Mapping[str, str]  # by part: what only the person can allow
    project_approval: str  # the same, for wiring that sits in a project
    obstacles: Callable[[InstallRoot], list[str]] = (
        lambda site: []
    )  # its settings that keep our hooks from running


def settings_folder(site: InstallRoot, name: str, variable: str) -> Path:
    """The host's folder at this site. At the user level, `variable` moves it."""
    moved = os.environ.get(variable) if site.user else None
    return Path(moved).expanduser() if moved else site.root / name
