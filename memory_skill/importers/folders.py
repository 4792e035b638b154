"""What a folder holds, told from names and first bytes. A prompt hook may ask, so this imports little."""

import os
import re
from pathlib import Path

from memory_skill.model import SECTIONS
from memory_skill.store.foreign import head
from memory_skill.store.store import ARCHIVE, MASTER, Store

MARKDOWN = (".md", ".markdown", ".mdc")


def leaves(path: Path, folder: Path) -> bool:
    """Whether a link leads out of the folder, as one from a cloned repository could to a private file."""
    return not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def markdown_files(folder: Path) -> list[Path]:
    """The Markdown files at the top of a folder, by name."""
    names = sorted(name for name in os.listdir(folder) if name.lower().endswith(MARKDOWN) and name[0] != ".")
    return [path for name in names if (path := folder / name).is_file()]


def note_files(folder: Path) -> list[Path]:
    """Those of the folders just below it too, where people sort notes by topic."""
    with os.scandir(folder) as found:
        below = [item.name for item in found if item.is_dir(follow_symlinks=False) and item.name[0] != "."]
    return [path for each in ("", *sorted(below)) for path in markdown_files(folder / each)]


def store_at(folder: Path, scope: str) -> Store | None:
    """The store in our format that a folder holds, itself or as a project does. `folder` is a real path."""
    for place in (folder, folder / "memory"):
        if _holds_our_files(place):
            return Store(scope, place, folder / MASTER, boundary=folder)
    # A master from before the section files holds the sections itself. An index of notes holds links.
    start = head(folder / MASTER)
    if re.search(rb"(?mi)^## (?:experiences|world knowledge)\s*$", start) and b".md)" not in start:
        return Store(scope, folder / "memory", folder / MASTER, boundary=folder)
    return None


def _holds_our_files(folder: Path) -> bool:
    """A folder of notes may happen to have a `beliefs.md` or an `archive.md` too."""
    heads = (head(folder / f"{section}.md") for section in SECTIONS)
    return (
        os.path.exists(folder / "pending" / ".gitignore")
        or any(start and b"\ndescription:" not in start for start in heads)
        or b"<!-- memory-skill format" in head(folder / ARCHIVE)
    )
