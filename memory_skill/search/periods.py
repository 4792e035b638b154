"""The days that a query names: "yesterday", "last week", "in March", "on 3 May 2026"."""

import re
from datetime import date, timedelta
from typing import NamedTuple

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "few": 3}
# A month's name alone is often something else ("may", "march"), so it needs a number or one of these.
BEFORE_A_MONTH = frozenset(("in", "during", "last", "this", "of", "since", "early", "mid", "late", "from"))
BEFORE_MAY = frozenset(("in", "during", "of", "since"))
BEFORE_A_YEAR = frozenset(("in", "during"))

_MONTH_NUMBERS = {name: n for n, month in enumerate(MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
_TRIGGERS = frozenset(("today", "yesterday", "ago", *UNIT_DAYS, *WEEKDAYS, *_MONTH_NUMBERS)) | {
    unit + "s" for unit in UNIT_DAYS
}


class Period(NamedTuple):
    first: date
    last: date
    words: str  # what the query called it


def named_period(query: str, today: date) -> Period | None:
    """Return the first period that the query names. One with no year is the latest that has begun."""
    words = [word.strip(".,;:!?()\"'").removesuffix("'s") for word in query.lower().split()]
    for at, word in enumerate(words):
        if word in _TRIGGERS or word.startswith(("19", "20")):
            around = [words[n] if 0 <= n < len(words) else "" for n in range(at - 2, at + 3)]
            try:
                period = _relative(around, today) or _in_month(around, today) or _numeric(around)
            except (ValueError, OverflowError):
                continue  # no such day
            if period:
                return period._replace(last=today) if around[1] == "since" else period
    return None


def _relative(around: list[str], today: date) -> Period | None:
    second_before, before, word = around[:3]
    if word in ("today", "yesterday"):
        day = today - timedelta(word == "yesterday")
        return Period(day, day, word)
    if word in WEEKDAYS and before in ("last", "on", "since"):
        day = today - timedelta((today.weekday() - WEEKDAYS.index(word) - 1) % 7 + 1)
        return Period(day, day, f"{before} {word}")
    if word in UNIT_DAYS and before in ("this", "last", "past"):
        return Period(*_calendar_span(before, word, today), f"{before} {word}")
    words = " ".join(around[:3])
    if word == "ago" and (unit := UNIT_DAYS.get(before.removesuffix("s"))) and (n := _count(second_before)):
        day, slack = today - timedelta(n * unit), timedelta(unit // 2)
        return Period(day - slack, day + slack, words)
    if second_before in ("last", "past") and (unit := UNIT_DAYS.get(word[:-1])) and (n := _count(before)):
        return Period(today - timedelta(n * unit), today, words)
    return None


def _calendar_span(which: str, unit: str, today: date) -> tuple[date, date]:
    if which == "past":
        return today - timedelta(UNIT_DAYS[unit]), today
    if which == "this":
        return _start(unit, today), today
    last = _start(unit, today) - timedelta(1)
    return _start(unit, last), last


def _start(unit: str, day: date) -> date:
    if unit == "year":
        return day.replace(month=1, day=1)
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[unit])


def _in_month(around: list[str], today: date) -> Period | None:
    second_before, before, word, after, second_after = around
    month = _MONTH_NUMBERS.get(word)
    if month is None:
        return None
    day_word = next((w for w in (after, second_before if before == "of" else before) if _day(w)), "")
    year_word = next((w for w in (after, second_after if _day(after) else "") if _is_year(w)), "")
    if not (day_word or year_word or before in BEFORE_A_MONTH):
        return None
    if word == "may" and not (year_word or _day(after) or before in BEFORE_MAY or second_before == "on"):
        return None  # "this may fail"
    day = _day(day_word)
    year = int(year_word) if year_word else today.year - ((month, day) > (today.month, today.day))
    words = " ".join(filter(None, (day_word, word, year_word)))
    if day:
        return Period(date(year, month, day), date(year, month, day), words)
    return _whole_month(year, month, words)


def _numeric(around: list[str]) -> Period | None:
    before, word = around[1:3]
    if _is_year(word):
        year = int(word)
        return Period(date(year, 1, 1), date(year, 12, 31), word) if before in BEFORE_A_YEAR else None
    if word[4:5] != "-" or not re.fullmatch(r"\d{4}-\d\d(-\d\d)?", word):
        return None
    year, month, *day = map(int, word.split("-"))
    if day:
        return Period(date(year, month, day[0]), date(year, month, day[0]), word)
    return _whole_month(year, month, word)


def _whole_month(year: int, month: int, words: str) -> Period:
    following = date(year + month // 12, month % 12 + 1, 1)
    return Period(date(year, month, 1), following - timedelta(1), words)


def _count(word: str) -> int:
    return int(word) if word.isdecimal() else COUNTS.get(word, 0)


def _day(word: str) -> int:
    digits = word[:-2] if word.endswith(("st", "nd", "rd", "th")) else word
    return int(digits) if digits.isdecimal() and len(digits) <= 2 and int(digits) <= 31 else 0


def _is_year(word: str) -> bool:
    return len(word) == 4 and word.isdecimal() and word.startswith(("19", "20"))
