"""Our own export: JSON Lines, one entry a line, with every stored field.

Each line names its format version, so that lines picked out with grep or jq still import.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from memory_skill import model
from memory_skill.errors import FormatError
from memory_skill.importers.drafts import Draft, SourceContents
from memory_skill.importers.files import json_lines, read_text
from memory_skill.importers.folders import MARKDOWN
from memory_skill.importers.values import day
from memory_skill.model import Entry
from memory_skill.results.transfer import Skipped
from memory_skill.store.foreign import head

FORMAT = "export"

VERSION_KEY = "memory_skill"
VERSION = 1
# Marks depend on who reads an entry, and where.
FIELDS = tuple(name for name in Entry._fields if name != "marks")

_BLANK = Entry("")
_DEATHS = (model.SUPERSEDED, model.RETRACTED, model.RETIRED, model.ARCHIVED, model.FORGOTTEN)
_CHECKS: dict[str, Callable[[Any], object]] = {
    "id": lambda value: isinstance(value, str) and re.fullmatch(r"|[0-9a-z][\w.-]{0,70}", value, re.ASCII),
    "scope": lambda value: value in (model.USER, model.PROJECT),
    "section": lambda value: value in (*model.SECTIONS, model.CONTEXTS, model.FORGOTTEN),
    "status": lambda value: value in (model.LIVE, *_DEATHS),
    "confidence": lambda value: type(value) in (int, float) and 0 <= value <= 1,
    **dict.fromkeys(("sources", "rev"), lambda value: type(value) in (int, float) and 0 <= value < 10**9),
    **dict.fromkeys(("date", "updated"), lambda value: isinstance(value, str) and day(value)),
}


def to_record(entry: Entry) -> dict[str, Any]:
    """Return the entry as the plain data of one line."""
    fields = {name: _plain(getattr(entry, name)) for name in FIELDS}
    return {VERSION_KEY: VERSION, "id": entry.id, **fields, "live": entry.live}


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return list(value)
    return value if isinstance(value, str | int | float | None) else dict(cast(Mapping[str, str], value))


def read(path: Path) -> SourceContents | None:
    if path.is_dir() or path.suffix.lower() in MARKDOWN:
        return None
    # A store has several files of the largest size, and its export is one.
    lines = list(json_lines(read_text(path, any_size=f'"{VERSION_KEY}"'.encode() in head(path.resolve()))))
    # The export of an empty store is an empty file.
    if lines and not any(record and VERSION_KEY in record for _, record in lines):
        return None
    contents = SourceContents(FORMAT, [], [])
    for number, record in lines:
        where = f"{path.name}:{number}"
        if record is None or VERSION_KEY not in record:
            contents.skipped.append(Skipped(where, "unreadable", "is not a whole line of an export"))
        elif record[VERSION_KEY] not in (VERSION, str(VERSION)):
            raise FormatError(f"{where} is in a newer export format. Upgrade memory-skill to import it.")
        elif wrong := [name for name in FIELDS if not _fits(name, record.get(name))]:
            contents.skipped.append(Skipped(where, "unreadable", f"has an unusable {', '.join(wrong)}"))
        else:
            entry = _entry(record)
            seed = "" if entry.id else f"{FORMAT} {entry.text}"
            contents.drafts.append(Draft(entry, where, seed, placed=entry.scope == model.USER))
    return contents


def _fits(name: str, value: object) -> bool:
    default = getattr(_BLANK, name)
    if value is None:
        return True
    if name in _CHECKS:
        return bool(_CHECKS[name](value))
    if isinstance(default, tuple):
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    if isinstance(default, dict):
        return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())
    return isinstance(value, bool if isinstance(default, bool) else str)


def _entry(record: dict[str, Any]) -> Entry:
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name in FIELDS
        if (value := record.get(name)) is not None
    }
    values |= {name: day(values[name]) for name in ("date", "updated") if name in values}
    values |= {name: int(values[name]) for name in ("sources", "rev") if name in values}
    return _BLANK._replace(**values)
