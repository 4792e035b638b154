"""What a ranking score is multiplied by: a named entity, a named date, and confidence."""

from datetime import date
from math import exp

from memory_skill.search.periods import Period
from memory_skill.search.query import Query
from memory_skill.search.scoring import Match, focus

ENTITY = 0.7
PERIOD = 2.0
# Things are written down some days after they happen, and seldom before. The boost fades at these rates.
DAYS_LATE = 7
DAYS_EARLY = 2
# Confidence moves a score by a few percent at most, so it decides only between near equals.
CONFIDENCE = 0.1
NEUTRAL_CONFIDENCE = 0.7


def of(match: Match, query: Query, period: Period | None) -> dict[str, float]:
    """Return each factor of a line's score, under its reason."""
    found = {}
    if match.names:
        found["entity named"] = 1 + ENTITY * focus(query)
    if period and (near := nearness(match.line.date, period)):
        found[f"date near {period.words}"] = 1 + PERIOD * focus(query) * near
    if match.line.confidence is not None:
        found["confidence"] = 1 + CONFIDENCE * (match.line.confidence - NEUTRAL_CONFIDENCE)
    return found


def nearness(day: str | None, period: Period) -> float:
    """Return 1 for a day within the period, fading to 0 outside it."""
    if day is None:
        return 0.0
    when = date.fromisoformat(day)
    distance = max((when - period.last).days / DAYS_LATE, (period.first - when).days / DAYS_EARLY, 0)
    return round(exp(-distance), 2)
