"""Where things are: the user scope, the cache, the state and the private temp folder."""

import contextlib
import os
import re
import stat
from collections.abc import Mapping
from pathlib import Path

from memory_skill import config, folders
from memory_skill.store.foreign import head, holds_store

_OUR_MASTER = rb"(?mi)^(?:<!-- memory-skill:begin|<!-- Curated subset|#+ (?:experiences|world knowledge)\s*$)"


def user_folder(given: Path | None, environ: Mapping[str, str]) -> tuple[Path, str]:
    """Return the user scope's folder, and why it is there."""
    if given:
        return given, "given as home"
    if moved := environ.get("MEMORY_SKILL_HOME"):
        return absolute(moved), "set by MEMORY_SKILL_HOME"
    return absolute("~/.agents/memory"), "the default"


def has_our_files(folder: Path) -> bool:
    """Whether the folder has a settings file, a `memory/` or a master of ours."""
    if os.path.exists(folder / config.FILE_NAME) or holds_store(folder / "memory"):
        return True
    return bool(re.search(_OUR_MASTER, start)) if (start := head(folder / "MEMORY.md")) else False


def is_about_ram(master: Path) -> bool:
    """Whether this MEMORY.md is documentation of the other kind of memory, and so not ours to add to."""
    start = head(master)
    if not start or re.search(_OUR_MASTER, start):
        return False
    subject = (
        rb"(?i)[mc]alloc|allocat|\bheap\b|garbage coll|memory (?:manag|leak|layout|usage|map|model|safe)"
    )
    title = re.search(rb"(?m)^\W*#.*", start)
    return bool(title and re.search(subject, title[0])) or len(re.findall(subject, start)) >= 5


def cache_folder(environ: Mapping[str, str]) -> Path:
    """Return the folder for what can be made again from the memory files."""
    return Path(folders.cache_folder(environ))


def state_folder() -> Path:
    """Return the folder for logs, and for what is known of sessions and checkouts."""
    return Path(folders.state_folder())


def private_folders(environ: Mapping[str, str], repository: Path | None) -> list[Path]:
    """Return this user's folders under each temp folder, whether they exist yet or not, best first.

    One that someone else owns or can write to is left out, and so is one that a clone could have supplied.
    """
    user = os.getuid() if hasattr(os, "getuid") else None
    parents = [environ.get("TMPDIR"), "/tmp"] if user is not None else [environ.get("TEMP")]
    found = []
    for parent in dict.fromkeys(absolute(parent) for parent in parents if parent):
        folder = parent / f"{folders.APPLICATION}-{'spool' if user is None else user}"
        if repository and folder.is_relative_to(repository):
            continue
        with contextlib.suppress(OSError):
            status = os.lstat(folder)
            shared = user is not None and (status.st_uid != user or status.st_mode & 0o077)
            if shared or not stat.S_ISDIR(status.st_mode):
                continue
        found.append(folder)
    return found


def folder_key(folder: Path) -> str:
    """Return a file name that stands for a folder."""
    name = "".join(c if c.isascii() and c.isalnum() else "-" for c in folder.parent.name[-24:]).strip("-")
    return f"{name or 'root'}-{folders.checksum(folder)}"


def absolute(path: str | os.PathLike[str]) -> Path:
    """Return the real path, with `~` expanded."""
    return Path(os.path.realpath(os.path.expanduser(path)))
