"""Reading other tools' files. Nothing here writes."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memory_skill.errors import LimitError, StoreError, UsageError
from memory_skill.gate.limits import FILE_BYTES
from memory_skill.importers.drafts import outside_link
from memory_skill.importers.folders import leaves
from memory_skill.importers.transcripts.records import parse_record
from memory_skill.results.transfer import Skipped
from memory_skill.text import decode

# Text has next to none of the lowest control characters. In compressed data they are 3 in 100.
_BINARY_SHARE = 0.015
_STRAY_CONTROLS = 4
_HEAD_CHARACTERS = 8_000


def read_text(path: Path) -> str:
    """The text of a file, with plain newlines."""
    try:
        if path.stat().st_size > FILE_BYTES:
            raise LimitError(f"{path} is past the limit of 64 MiB for a file. Split it and import the parts.")
        text = decode(path.read_bytes())
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    head = text[:_HEAD_CHARACTERS]
    if sum(character < "\t" for character in head) > _STRAY_CONTROLS + len(head) * _BINARY_SHARE:
        raise UsageError(f"{path} is not a text file. Name a memory file or folder.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def modified(path: Path) -> str:
    """The day of the last edit, which dates a memory that gives no date itself."""
    return time.strftime("%Y-%m-%d", time.localtime(path.stat().st_mtime))


def read_each(paths: list[Path], folder: Path) -> tuple[dict[Path, str], list[Skipped]]:
    """The texts of a folder's files. One that cannot be read is reported and does not stop the rest."""
    texts, skipped = {}, []
    for path in paths:
        where = path.relative_to(folder).as_posix()
        if leaves(path, folder):
            skipped.append(outside_link(where))
            continue
        try:
            texts[path] = read_text(path)
        except (LimitError, StoreError, UsageError) as error:
            skipped.append(Skipped(where, "unreadable", str(error)))
    return texts, skipped


def json_lines(text: str) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Each line's number and its object, or None for a line that is torn or holds something else."""
    if (records := _as_array(text)) is not None:
        yield from ((n, item if isinstance(item, dict) else None) for n, item in enumerate(records, 1))
        return
    # Not splitlines(), which also breaks at characters that JSON allows inside a string.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield number, parse_record(line)


def _as_array(text: str) -> list[object] | None:
    """The same records as one JSON document, as `jq --slurp` or our own `--json` gives them."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    records = data.get("entries") if isinstance(data, dict) else data
    return records if isinstance(records, list) and records else None
