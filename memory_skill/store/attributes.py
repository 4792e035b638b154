"""Git attributes that let people who push to one branch merge their memory without conflicts."""

import contextlib
import os
import re
from pathlib import Path

from memory_skill.store import files, git
from memory_skill.store.store import ARCHIVE, SECTION_FILES, Store

FILE_NAME = ".gitattributes"

# Two branches may each create this file, so its text must never change.
_SHARED = "# When two people add entries at once, git keeps the lines of both.\n" + "".join(
    f"/{name} merge=union\n" for name in (*SECTION_FILES, ARCHIVE)
)
_NOTE = "# Added by memory-skill. To merge these files as usual, change the values to merge=text.\n"

# Git's own union writes only once the lines that both sides added alike, such as a code fence, and so
# splices two entries of several lines into one. With --diff3 it keeps each side whole.
_WHOLE_SIDES = "union-whole"
_WHOLE_SIDES_COMMAND = "git merge-file --union --diff3 %A %O %B"


def write_attributes(store: Store, repository: git.Repository, *, several_lines: bool) -> None:
    """The caller holds the lock, and has just folded entries; `several_lines` if one of them has those.

    What cannot be said inside the memory folder goes into this clone's `info/attributes`, so no
    `.gitattributes` of the person's is ever touched. A merge attribute of theirs is left in force.
    """
    shared = store.folder / FILE_NAME
    if not os.path.lexists(shared) and _driver(repository, store.folder / ARCHIVE) == "unspecified":
        files.replace(shared, _SHARED.encode(), expected=None)
    with contextlib.suppress(OSError):  # a sandbox may keep .git read-only; the cost is a plain conflict
        _set_locally(repository, [store.master], "union", instead_of="unspecified")
        sections = [store.folder / name for name in (*SECTION_FILES, ARCHIVE)]
        if several_lines and _set_locally(repository, sections, _WHOLE_SIDES, instead_of="union"):
            repository.ask("config", "--local", f"merge.{_WHOLE_SIDES}.driver", _WHOLE_SIDES_COMMAND)


def _set_locally(repository: git.Repository, paths: list[Path], driver: str, *, instead_of: str) -> bool:
    file = files.read(repository.common_dir / "info" / "attributes")
    patterns = [
        pattern
        for path in paths
        if f"{(pattern := _pattern(path.relative_to(repository.root)))} merge=" not in file.text
        and _driver(repository, path) == instead_of
    ]
    if patterns:
        gap = "\n" if file.text and not file.text.endswith("\n") else ""
        note = "" if _NOTE in file.text else _NOTE
        files.save(file, file.text + gap + note + "".join(f"{each} merge={driver}\n" for each in patterns))
    return bool(patterns)


def _driver(repository: git.Repository, path: Path) -> str:
    return repository.ask("check-attr", "merge", "--", str(path)).rpartition(": ")[2]


def _pattern(path: Path) -> str:
    """Matches this path. A setting names it, so no character of it may mean anything to git."""
    return "/" + re.sub(r'[\s"\\*\[]', "?", path.as_posix())
