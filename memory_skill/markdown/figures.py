"""What stands after an entry's text: `(confidence: 0.60, formed: 2026-03-15, updated: 2026-04-02)`."""

import re
from typing import Any

from memory_skill.markdown.dates import parse_date
from memory_skill.model import BELIEFS, WORLD_KNOWLEDGE, Entry

_FIGURES = re.compile(r"\(\s*((?:confidence|sources|formed|updated)\s*:[^(){}]*)\)\.?\Z", re.IGNORECASE)
_SEPARATOR = re.compile(r"[,;]\s*(?=[a-z]+\s*:)", re.IGNORECASE)

# The fields that each section shows here. In other sections they go in the comment.
SHOWN = {WORLD_KNOWLEDGE: ("confidence", "sources"), BELIEFS: ("confidence", "date", "updated")}


def find_figures(text: str) -> re.Match[str] | None:
    """Find the closing brackets of `text`, if they look like figures."""
    return _FIGURES.match(text, max(text.rfind("("), 0)) if text.endswith((")", ").")) else None


def read_figures(content: str, fields: dict[str, Any], notes: list[str]) -> str:
    """Put the figures that close `content` into `fields`, and return what stands before them."""
    match = find_figures(content)
    if not match or content.endswith("\\", 0, match.start()):
        return content
    found = {}
    try:
        for part in _SEPARATOR.split(match[1]):
            name, _, value = part.partition(":")
            field = name.strip().lower().replace("formed", "date")
            found[field] = read_figure(field, value.strip())
    except ValueError as error:
        notes.append(str(error))
        return content
    fields.update(found)
    return content[: match.start()].rstrip()


def read_figure(field: str, value: str) -> float | int | str:
    """Parse one figure. Raises ValueError, with a message for the person, if it does not suit the field."""
    if field == "confidence":
        return parse_confidence(value)
    if field in ("sources", "rev"):
        if not re.fullmatch(r"[0-9]{1,9}", value):
            raise ValueError(f"{field} must be a whole number, not {value!r}")
        return int(value)
    if field not in ("date", "updated"):
        raise ValueError(f"{field} is not one of confidence, sources, formed and updated")
    if date := parse_date(value):
        return date
    raise ValueError(f"{value!r} is not a date; write it as YYYY-MM-DD")


def parse_confidence(value: str) -> float:
    """Read 0.9, .9, 0,9 and 90%."""
    try:
        number = float(value.removesuffix("%").replace(",", ".")) / (100 if value.endswith("%") else 1)
    except ValueError:
        number = -1
    if not 0 <= number <= 1:
        raise ValueError(f"confidence must be between 0 and 1, not {value!r}")
    return round(number, 4)


def write_figure(value: float | int | str) -> str:
    if isinstance(value, float):
        return f"{value:.2f}" if round(value, 2) == value else f"{value:.4f}".rstrip("0")
    return str(value)


def write_figures(entry: Entry) -> str:
    parts = [
        f"{'formed' if field == 'date' else field}: {write_figure(value)}"
        for field in SHOWN.get(entry.section, ())
        if (value := getattr(entry, field)) is not None
    ]
    return f"({', '.join(parts)})" if parts else ""
