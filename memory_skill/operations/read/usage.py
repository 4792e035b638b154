"""Which entries were opened on this machine, and when. The record holds ids and dates, never text.

It is in the state folder, because it says nothing that a teammate's clone should inherit. Each line is
`date count id`. Readers append side by side, with no lock.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from memory_skill.store.files import make_folder
from memory_skill.workspace.workspace import Workspace

_MOST_BYTES = 128 * 1024  # about 5,000 lines, which a brief reads in a few milliseconds
_KEPT_IDS = 2_000  # when the record is summed up, the most recently opened stay


def record_opened(workspace: Workspace, ids: Iterable[str]) -> None:
    """Count one opening of each entry. A state folder that cannot be written is no failure."""
    lines = "".join(f"{workspace.today} 1 {id}\n" for id in dict.fromkeys(ids))
    if lines:
        with contextlib.suppress(OSError):
            if _append(_path(workspace), lines) > _MOST_BYTES:
                _sum_up(_path(workspace))


def opened(workspace: Workspace) -> dict[str, tuple[int, str]]:
    """Return, for each id that was opened, how often and the last date."""
    return _read(_path(workspace))


def _path(workspace: Workspace) -> Path:
    return workspace.state / "opened.txt"


def _append(path: Path, lines: str) -> int:
    """Add the lines in one write, and return the file's new size."""
    make_folder(path.parent, 0o700)
    with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
        stream.write(lines.encode(errors="replace"))
        return stream.tell()


def _read(path: Path) -> dict[str, tuple[int, str]]:
    found: dict[str, tuple[int, str]] = {}
    with contextlib.suppress(OSError):
        for line in path.read_text(encoding="utf-8", errors="replace").splitlines():
            with contextlib.suppress(ValueError):  # a line that a full disk cut off
                date, count, id = line.split(" ")
                before, last = found.get(id, (0, ""))
                found[id] = before + int(count), max(date, last)
    return found


def _sum_up(path: Path) -> None:
    """Rewrite the record with one line an id. It is renamed first, so a line that arrives meanwhile stays."""
    taken = path.with_suffix(f".{os.getpid()}")
    os.replace(path, taken)
    newest = sorted(_read(taken).items(), key=lambda pair: pair[1][::-1])[-_KEPT_IDS:]
    _append(path, "".join(f"{date} {count} {id}\n" for id, (count, date) in newest))
    taken.unlink()
