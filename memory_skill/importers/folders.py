"""What a folder holds, told from names and first bytes. A prompt hook may ask, so this imports little."""

import os
import re
from pathlib import Path

from memory_skill.store.foreign import head, holds_store
from memory_skill.store.store import MASTER, Store

MARKDOWN = (".md", ".markdown", ".mdc")


def leaves(path: Path, folder: Path) -> bool:
    """Return whether a link leads out of the folder, as a clone's could to a private file."""
    return not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def markdown_files(folder: Path) -> list[Path]:
    """Return the Markdown files at the top of a folder, by name."""
    names = sorted(name for name in os.listdir(folder) if name.lower().endswith(MARKDOWN) and name[0] != ".")
    return [path for name in names if (path := folder / name).is_file()]


def note_files(folder: Path, depth: int = 1) -> list[Path]:
    """Return those of the folders below it too, down to `depth`, where people sort notes by topic."""
    with os.scandir(folder) as found:
        below = [item.name for item in found if item.is_dir(follow_symlinks=False)] if depth else []
    usable = (folder / name for name in sorted(below) if name[0] != "." and name != "node_modules")
    return [*markdown_files(folder), *(path for each in usable for path in note_files(each, depth - 1))]


def store_at(folder: Path, scope: str) -> Store | None:
    """Return the store that a folder holds, itself or as a project does. `folder` is a real path."""
    for place in (folder, folder / "memory"):
        if holds_store(place):
            return Store(scope, place, folder / MASTER, boundary=folder)
    # A master from before the section files holds the sections itself. An index of notes holds links.
    start = head(folder / MASTER)
    if re.search(rb"(?mi)^## (?:experiences|world knowledge)\s*$", start) and b".md)" not in start:
        return Store(scope, folder / "memory", folder / MASTER, boundary=folder)
    return None
