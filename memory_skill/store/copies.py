"""Copies of a store's files that are not read: backups of the master, and a sync tool's conflict copies."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from memory_skill.markdown import erase
from memory_skill.model import Entry
from memory_skill.store import files
from memory_skill.store.store import ARCHIVE, MASTER, SECTION_FILES, Store

# What follows the name in a copy by Syncthing, Nextcloud, Resilio or rclone; by Dropbox in any language,
# Google Drive or Box; by iCloud; and by OneDrive, which adds the computer's name.
_CONFLICT = r"(?i:[ ._-].*(?:conflict|konflikt).*)|(?: ?\(.+\)| \d\d?|-[A-Z][\w' -]*)\.md"


def conflict_copies(store: Store) -> list[tuple[str, Path]]:
    """Return each copy that a sync tool left beside a file, with the name of that source."""
    if store.foreign():
        return []
    found = []
    for folder in {store.folder, store.master.parent}:
        originals = {name: store.folder / name for name in (*SECTION_FILES, ARCHIVE)} | {MASTER: store.master}
        sources = {path.stem: name for name, path in originals.items() if path.parent == folder}
        copy = re.compile(f"({'|'.join(map(re.escape, sources))})(?:{_CONFLICT})")
        with contextlib.suppress(OSError):
            matches = filter(None, map(copy.fullmatch, os.listdir(folder)))
            found += [(sources[match[1]], folder / match[0]) for match in matches]
    return sorted((name, path) for name, path in found if _is_ours(path))


def backups(folder: Path) -> list[Path]:
    """Return the backups of the master in a memory folder."""
    return [path for path in folder.glob("MEMORY.md.*bak") if not path.is_symlink()]


def erase_from_copies(store: Store, entries: Sequence[Entry]) -> None:
    """Remove these entries from the backups and the conflict copies. The caller holds the lock."""
    for name, path in [*((MASTER, path) for path in backups(store.folder)), *conflict_copies(store)]:
        files.remove_temporaries(path)
        file = files.read(path)
        files.save(file, without_entries(store, name, file.text, entries))


def without_entries(store: Store, name: str, text: str, entries: Sequence[Entry]) -> str:
    """Return some version of the source with this name, without these entries or previews of them."""
    if name == MASTER:
        return erase.from_master(text, entries)
    return erase.from_file(text, entries, lambda version: store.parse(name, version))


def _is_ours(path: Path) -> bool:
    """Tell a copy of our file from a person's own file with a like name."""
    if path.is_symlink() or not path.is_file():
        return False
    data = (files.read_bytes(path) or b"").replace(b"\0", b"")
    return "conflict" in path.name.lower() or b"<!-- memory-skill" in data or b"<!-- id: " in data
