"""A belief fades while nothing supports it. That is worked out on reading, and changes no file."""

import datetime

from memory_skill.model import BELIEFS, PREFERENCE, Entry

GRACE_DAYS = 14  # a sprint or a holiday without news says nothing about a belief
HALF_LIFE_DAYS = 365
DIGITS = 3  # of a confidence; the smallest step at the default profile is 0.025

SUPPORTED = "supported"  # in `meta`: the date of the latest evidence for the belief


def decayed(entry: Entry, today: str) -> Entry:
    """The stored figure holds as of `updated`. It decays from then, or from the end of the grace."""
    if entry.section != BELIEFS or entry.pinned or entry.context == PREFERENCE or not entry.live:
        return entry
    entry = entry.as_stored()
    unsupported = age(last_support(entry), today)
    if entry.confidence is None or unsupported is None:
        return entry
    unchanged = age(entry.updated, today)
    days = min(unsupported - GRACE_DAYS, unsupported if unchanged is None else unchanged)
    if (
        days <= 0
        or (now := round(entry.confidence * 0.5 ** (days / HALF_LIFE_DAYS), DIGITS)) >= entry.confidence
    ):
        return entry
    return entry._replace(confidence=now, stored_confidence=entry.confidence)


def last_support(belief: Entry) -> str | None:
    return noted_date(belief, SUPPORTED) or belief.updated or belief.date


def noted_date(entry: Entry, key: str) -> str | None:
    """A date in the entry's comment, where anyone may have typed anything."""
    try:
        return datetime.date.fromisoformat(entry.meta.get(key, "")).isoformat()
    except ValueError:
        return None


def age(date: str | None, today: str) -> int | None:
    """In days; None for what is undated."""
    return (datetime.date.fromisoformat(today) - datetime.date.fromisoformat(date)).days if date else None


def days_before(date: str, days: int) -> str:
    return datetime.date.fromordinal(max(datetime.date.fromisoformat(date).toordinal() - days, 1)).isoformat()
