"""Dates as people spell them."""

import datetime
import re

_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = r"(?:(?:t|,? )\d{1,2}:\d\d[\d:.,]* ?(?:[ap]m|z|utc|[+-][\d:]+)?)?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_SPELLINGS = (
    r"(?P<year>\d{4})(?:[-/.]|年)(?P<month>\d{1,2})(?:[-/.]|月)(?P<day>\d{1,2})日?",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<day>\d{1,2})\.(?P<month>\d{1,2})\.(?P<year>\d{4})",
    r"(?P<first>\d{1,2})[-/](?P<second>\d{1,2})[-/](?P<year>\d{4})",
    _DAY + r"[-/ ](?P<month>[a-z]{3,9})\.?,?[-/ ](?P<year>\d{4})",
    r"(?P<month>[a-z]{3,9})\.? " + _DAY + r",? (?P<year>\d{4})",
)


def parse_date(value: str) -> str | None:
    """Return the ISO date, or None when `value` is not spelled like a date.

    Raises ValueError for a date that is impossible or, like 01/02/2026, could be two days.
    """
    if len(value) == 10 and value[4] == value[7] == "-":
        try:
            return datetime.date.fromisoformat(value).isoformat()
        except ValueError:
            pass
    spelled = " ".join(value.lower().split())
    for spelling in _SPELLINGS:
        if match := re.fullmatch(_WEEKDAY + spelling + _TIME, spelled):
            return _date(match.groupdict(), value)
    return None


def _date(parts: dict[str, str], value: str) -> str | None:
    month: int | None
    if "first" in parts:
        month, day = sorted((int(parts["first"]), int(parts["second"])))
        if month < day <= 12:
            raise ValueError(f"the date {value} could be day first or month first; write it as YYYY-MM-DD")
    else:
        month, day = _month(parts["month"]), int(parts["day"])
    if month is None:
        return None
    try:
        return datetime.date(int(parts["year"]), month, day).isoformat()
    except ValueError:
        raise ValueError(f"there is no such date as {value}; write it as YYYY-MM-DD") from None


def _month(name: str) -> int | None:
    if name.isdigit():
        return int(name)
    return next((number for number, month in enumerate(_MONTHS, 1) if month.startswith(name)), None)
