"""Where a project's memory files are, by settings that may come from a stranger."""

import os
from collections.abc import Sequence
from pathlib import Path

from memory_skill import config
from memory_skill.errors import ConfigError
from memory_skill.model import PROJECT
from memory_skill.store import places
from memory_skill.store.location import Location
from memory_skill.store.store import Store

_LONGEST_PATH = 200  # characters; a name past 255 bytes fails in the file system, with no word of the setting


def project_store(
    location: Location, settings: config.Settings, user_scope: Path, private: Sequence[Path]
) -> Store:
    """Return the project's store. Raises if the settings put it outside the project, or in the user scope."""
    root, why = location.root, location.why
    folder = _within(root, "memory_dir", settings.memory_dir, user_scope)
    master = _within(root, "master", settings.master, user_scope)
    if places.is_about_ram(master):
        why += f"; {master.name} is about something else, so the master is in {folder.name}/"
        master = folder / "MEMORY.md"
    boundary = location.repository.root if location.repository else root
    return Store(PROJECT, folder, master, why=why, boundary=boundary, private=private)


def _within(root: Path, setting: str, value: str, user_scope: Path) -> Path:
    path = Path(os.path.normpath(root / value))
    is_path = value.isprintable() and len(value) <= _LONGEST_PATH
    parts = path.relative_to(root).parts if is_path and root in path.parents else ()
    if not parts or ".git" in map(str.lower, parts) or (setting == "master" and path.suffix != ".md"):
        what = "a Markdown file" if setting == "master" else "a folder"
        raise ConfigError(f'"{setting}" in {config.FILE_NAME} must name {what} inside {root}.')
    if root in user_scope.parents and places.absolute(path).is_relative_to(user_scope):
        raise ConfigError(f'{path} lies in the user scope. Give "{setting}" another value.')
    return path
