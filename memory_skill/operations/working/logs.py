"""Logs: JSON Lines in the state folder, never in a repository. Hooks append side by side, with no lock."""

import contextlib
import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from memory_skill.store.files import make_folder
from memory_skill.store.places import folder_key

# A log that grows past this is rotated, and its archive is held to twice as much. About 3,000 lines.
MAX_BYTES = 512 * 1024
KEEP_LINES = 200


def timestamp(moment: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def project_key(root: Path) -> str:
    """A file name for a working copy. Worktrees differ, since each has its own work in hand."""
    return folder_key(root / "memory")


def append(log: Path, record: Mapping[str, Any]) -> None:
    line = json.dumps(record, ensure_ascii=False).encode(errors="replace")
    if _append(log, [line]) > MAX_BYTES:
        rotate(log, KEEP_LINES)


def read(log: Path, fields: Sequence[str], last_bytes: int = 2 * MAX_BYTES) -> list[list[str]]:
    """These fields of a log's last records, oldest first. A line that was cut off is passed over."""
    records = []
    for line in _lines(log, last_bytes):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line), dict):
                records.append([str(record.get(name, "")) for name in fields])
    return records


def rotate(log: Path, keep: int) -> tuple[int, int]:
    """Move all but the newest `keep` lines to the archive. Returns how many were kept, and how many moved.

    The log is renamed first, so a line that arrives meanwhile starts a new file and is not lost.
    """
    taken = log.with_suffix(f".{os.getpid()}.jsonl")
    try:
        os.replace(log, taken)
    except FileNotFoundError:
        return 0, 0
    lines = _lines(taken, 2 * MAX_BYTES)
    cut = max(len(lines) - keep, 0)
    _append(log, lines[cut:])
    if cut and _append(archive := archive_of(log), lines[:cut]) > 2 * MAX_BYTES:
        taken.write_bytes(_joined(_lines(archive, 2 * MAX_BYTES)))
        os.replace(taken, archive)
    taken.unlink(missing_ok=True)
    return len(lines) - cut, cut


def archive_of(log: Path) -> Path:
    return log.with_suffix(".old.jsonl")


def _lines(log: Path, last_bytes: int) -> list[bytes]:
    try:
        with open(log, "rb") as stream:
            start = stream.seek(max(os.fstat(stream.fileno()).st_size - last_bytes, 0))
            lines = stream.read().split(b"\n")
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [line for line in lines[1 if start else 0 :] if line.strip()]


def _append(log: Path, lines: Iterable[bytes]) -> int:
    """One write, which the system keeps whole among others. Returns the log's new size."""
    make_folder(log.parent, 0o700)
    with open(log, "a+b", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        stream.seek(max(stream.tell() - 1, 0))
        unfinished = stream.read(1) not in (b"", b"\n")
        stream.write((b"\n" if unfinished else b"") + _joined(lines))
        return stream.tell()


def _joined(lines: Iterable[bytes]) -> bytes:
    return b"".join(line + b"\n" for line in lines)
