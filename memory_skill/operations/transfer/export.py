"""Export: every entry as a line of JSON, which `import` reads back."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from memory_skill.errors import StoreError, UsageError
from memory_skill.importers.exported import to_record
from memory_skill.index.pages import pages
from memory_skill.model import CONTEXTS, FORGOTTEN, SECTIONS, Filter
from memory_skill.output.safe import safe_data
from memory_skill.workspace.workspace import Workspace

_EVERYTHING = Filter((*SECTIONS, CONTEXTS, FORGOTTEN), dead=True)
_GENERATED = frozenset(("id", "scope", "section", "date", "updated", "status"))  # these hold no secret


def export(workspace: Workspace, scope: str, out: Path | None) -> list[str]:
    """Return every entry as a line, and write the lines to `out` too."""
    lines = list(_lines(workspace, scope))
    if out:
        _save(out, lines)
    return lines


def export_to(workspace: Workspace, scope: str, out: Path | TextIO) -> int:
    """Write every entry to a file or a stream without holding them all, and return how many."""
    lines = _lines(workspace, scope)
    return _save(out, lines) if isinstance(out, Path) else _write(out, lines)


def _lines(workspace: Workspace, scope: str) -> Iterator[str]:
    """Return the lines, oldest first, with any secret that was typed in by hand masked.

    Each store is read alone, so that a personal correction does not leave a shared entry dead. They are
    all opened here, so that one which cannot be read fails before an earlier export is overwritten.
    """
    indexes = [workspace.index(store) for store in workspace.stores(scope)]
    records = (list(map(to_record, page)) for index in indexes for page in pages(index, _EVERYTHING))
    return (_line(record) for page in records for record in _masked(page, workspace.known_secrets))


def _masked(records: list[dict[str, Any]], known: frozenset[str]) -> Iterator[dict[str, Any]]:
    typed = [
        {name: value for name, value in record.items() if value and name not in _GENERATED}
        for record in records
    ]
    return (record | safe for record, safe in zip(records, safe_data(typed, known), strict=True))


def _save(out: Path, lines: Iterable[str]) -> int:
    if out.suffix.lower() == ".md":
        raise UsageError(f"An export is JSON Lines, and {out} could be a memory file. Use a .jsonl name.")
    try:
        out.touch(0o600)  # it holds personal memory
        with out.open("w", encoding="utf-8", newline="\n") as stream:
            return _write(stream, lines)
    except OSError as error:
        raise StoreError(f"Cannot write {out}: {error.strerror}. Name another file.") from None


def _write(stream: TextIO, lines: Iterable[str]) -> int:
    count = 0
    for line in lines:
        stream.write(f"{line}\n")
        count += 1
    return count


def _line(record: object) -> str:
    """Spell a record in its own script, but escaped if a terminal or a line reader would act on it."""
    line = json.dumps(record, ensure_ascii=False)
    return line if line.isprintable() else json.dumps(record)
