"""Logs: JSON Lines in the state folder, never in a repository. Hooks append side by side, with no lock."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

# A log that grows past this is rotated, and its archive is held to twice as much. About 3,000 lines.
MAX_BYTES = 512 * 1024
KEEP_LINES = 200

File = str | os.PathLike[str]


def timestamp(moment: float | None = None) -> str:
    """Return a time, by default now, as 2026-11-02T09:30:00Z."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def append(log: File, record: Mapping[str, object]) -> None:
    """Add a record, and rotate the log if it has grown too large."""
    line = json.dumps(record, ensure_ascii=False).encode(errors="replace")
    if _append(log, [line]) > MAX_BYTES:
        rotate(log, KEEP_LINES)


def read(log: File, fields: Sequence[str], last_bytes: int = 2 * MAX_BYTES) -> list[list[str]]:
    """Return these fields of a log's last records, oldest first."""
    return [[str(record.get(name, "")) for name in fields] for record in newest_first(log, last_bytes)][::-1]


def newest_first(log: File, last_bytes: int) -> Iterator[dict[str, object]]:
    """Yield the records in a log's last bytes. A line that was cut off is passed over."""
    for line in reversed(_lines(log, last_bytes)):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(record, dict):
            yield record


def rotate(log: File, keep: int) -> tuple[int, int]:
    """Move all but the newest `keep` lines to the archive. Return how many were kept, and how many moved.

    The log is renamed first, so a line that arrives meanwhile starts a new file and is not lost.
    """
    taken = _beside(log, str(os.getpid()))
    try:
        os.replace(log, taken)
    except FileNotFoundError:
        return 0, 0
    lines = _lines(taken, 2 * MAX_BYTES)
    cut = max(len(lines) - keep, 0)
    _append(log, lines[cut:])
    is_too_large = cut and _append(archive_of(log), lines[:cut]) > 2 * MAX_BYTES
    os.unlink(taken)
    if is_too_large:
        _append(taken, _lines(archive_of(log), 2 * MAX_BYTES))
        os.replace(taken, archive_of(log))
    return len(lines) - cut, cut


def archive_of(log: File) -> str:
    """Return the file that holds a log's older lines."""
    return _beside(log, "old")


def _beside(log: File, word: str) -> str:
    return f"{os.path.splitext(log)[0]}.{word}.jsonl"


def _lines(log: File, last_bytes: int) -> list[bytes]:
    try:
        with open(log, "rb") as stream:
            start = stream.seek(max(os.fstat(stream.fileno()).st_size - last_bytes, 0))
            lines = stream.read().split(b"\n")
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [line for line in lines[1 if start else 0 :] if line.strip()]


def _append(log: File, lines: Iterable[bytes]) -> int:
    """Add the lines in one write, which the system keeps whole among others. Return the log's new size."""
    os.makedirs(os.path.dirname(log), 0o700, exist_ok=True)
    with open(log, "a+b", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        stream.seek(max(stream.tell() - 1, 0))
        unfinished = stream.read(1) not in (b"", b"\n")
        stream.write((b"\n" if unfinished else b"") + b"".join(line + b"\n" for line in lines))
        return stream.tell()
