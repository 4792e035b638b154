"""Dates, numbers and labels as other tools store them."""

from datetime import UTC, datetime

from memory_skill.markdown.dates import parse_date
from memory_skill.markdown.figures import parse_confidence


def line_of(value: object) -> str:
    """Any JSON value as one line of text, which is empty for null."""
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return "" if value is None else " ".join(str(value).split())


def day(text: str) -> str | None:
    """The date of a date or a timestamp, or None if it is not one or could be two days."""
    try:
        return parse_date(text)
    except ValueError:
        return None


def moment(text: str) -> int:
    """An ISO timestamp in whole seconds, or 0 if it is not one."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return 0
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())


def confidence(text: str) -> float | None:
    """A number from 0 to 1, or a percentage."""
    try:
        return parse_confidence(text)
    except ValueError:
        return None
