"""Dates, numbers and labels as other tools store them."""

import re
from datetime import UTC, datetime

from memory_skill.markdown.dates import parse_date
from memory_skill.markdown.figures import parse_confidence
from memory_skill.markdown.ids import short_hash
from memory_skill.markdown.tags import KEY, RESERVED
from memory_skill.model import NAMED_TAGS


def line_of(value: object) -> str:
    """Return any JSON value as one line of text, which is empty for null."""
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return "" if value is None else " ".join(str(value).split())


def as_tag(key: str, value: str) -> tuple[str, str]:
    """Return a field as a tag. A name that a tag cannot have, or that is taken, joins the value."""
    name = key.replace(".", "-")
    if re.fullmatch(KEY, name) and name not in RESERVED and name not in NAMED_TAGS:
        return name, value
    return f"field-{short_hash(key, 4)}", f"{key}: {value}"


def day(text: str) -> str | None:
    """Return the date of a date or a timestamp, or None if it is not one or could be two days."""
    try:
        return parse_date(text)
    except ValueError:
        return None


def moment(text: str) -> int:
    """Return an ISO timestamp in whole seconds, or 0 if it is not one."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return 0
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())


def confidence(text: str) -> float | None:
    """Read a number from 0 to 1, or a percentage."""
    try:
        return parse_confidence(text)
    except ValueError:
        return None
