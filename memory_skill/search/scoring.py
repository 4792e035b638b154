"""How well a line answers a query. Nothing here touches a database."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from math import exp
from typing import NamedTuple

from memory_skill.index.terms import entity_term
from memory_skill.search.periods import Period
from memory_skill.search.query import Query

K1 = 1.2  # BM25's usual value
# BM25's b starts low, as a longer entry is just as good an answer to a short query. It nears 1 for a long
# query, which a long entry matches by chance. It is halfway there at this many terms.
SHORT_QUERY_B = 0.3
HALFWAY_TERMS = 20
# An entry often leaves out a subject that was named just before it, or just after. It borrows this part of
# a match from the line at each offset, if both are from one session, or from one day and no session.
NEIGHBOURS = {-3: 0.3, -2: 0.5, -1: 0.7, 1: 0.4, 2: 0.3, 3: 0.2}
OWN_MATCH_OFFSETS = 0.75  # a term that the line holds itself gains little from a neighbour
# A query of up to this many terms means each name and date in it. In a longer one they are often incidental
# and neighbours match by chance, so those three signals fade.
FOCUSED_TERMS = 8
ENTITY_BOOST = 0.7
PERIOD_BOOST = 2.0
# Things are written down some days after they happen, and seldom before. The boost fades at these rates.
DAYS_LATE = 7
DAYS_EARLY = 2
# Confidence moves a score by a few percent at most, so it decides only between near equals.
CONFIDENCE_WEIGHT = 0.1
NEUTRAL_CONFIDENCE = 0.7


class Line(NamedTuple):
    """What the index knows about an entry without loading it."""

    row: int
    file: str
    position: int
    id: str
    date: str | None
    session: str | None
    confidence: float | None
    twin: int
    terms: str


class Match:
    """A line, and what it has in common with the query. A plain class, since scoring fills it in by steps."""

    __slots__ = ("borrowed", "counts", "length", "line", "names", "own", "strengths")

    def __init__(self, line: Line, query: Query, damp: Callable[[int], float]) -> None:
        held = line.terms.split()
        damped = damp(len(held))
        self.line = line
        self.length = len(held)
        self.names = query.entities.intersection(held)
        self.strengths: dict[str, float] = {}  # by query term: 1 for the term itself, less for a variant
        self.counts: dict[str, float] = {}  # by query term: the strength times BM25's term frequency
        for form in query.forms.keys() & held:
            self._note(query.forms[form], saturated(held.count(form), damped))
        for phrase in query.phrases:
            if f" {phrase} " in f" {line.terms} " or entity_term(phrase.split()) in self.names:
                self._note(query.forms[phrase], saturated(1, damped))
        self.own = _weighted(self.counts, query)
        self.borrowed = 0.0

    def scale(self, factor: float) -> None:
        self.own *= factor
        self.borrowed *= factor

    def _note(self, matched: Mapping[str, float], frequency: float) -> None:
        for term, strength in matched.items():
            self.counts[term] = max(strength * frequency, self.counts.get(term, 0.0))
            self.strengths[term] = max(strength, self.strengths.get(term, 0.0))


def damping(query: Query) -> Callable[[int], float]:
    """BM25's length normalisation for this query, as a function of an entry's length."""
    count = len(query.terms)
    b = SHORT_QUERY_B + (1 - SHORT_QUERY_B) * count / (count + HALFWAY_TERMS)
    return lambda length: K1 * (1 - b + b * length / query.mean_length)


def focus(term_count: int) -> float:
    return min(1.0, FOCUSED_TERMS / max(term_count, 1))


def saturated(count: int, damped: float) -> float:
    return count * (K1 + 1) / (count + damped)


def borrow(matches: Iterable[Match], query: Query) -> None:
    """Let each line that matches at all borrow the terms that its neighbours match."""
    places = {(match.line.file, match.line.position): match for match in matches if match.own}
    for (file, position), match in places.items():
        sitting = match.line.session or match.line.date
        lent: dict[str, float] = {}
        for offset, part in NEIGHBOURS.items():
            other = places.get((file, position + offset))
            if sitting and other and (other.line.session or other.line.date) == sitting:
                for term, count in other.counts.items():
                    gain = part * count - OWN_MATCH_OFFSETS * match.counts.get(term, 0.0)
                    if gain > lent.get(term, 0.0):
                        lent[term] = gain
        match.borrowed = _weighted(lent, query) * focus(len(query.terms))


def boosts(match: Match, query: Query) -> dict[str, float]:
    """What the score is multiplied by, and why."""
    found = {}
    focused = focus(len(query.terms))
    if match.names:
        found["entity named"] = 1 + ENTITY_BOOST * focused
    if query.period and (near := nearness(match.line.date, query.period)):
        found[f"date near {query.period.words}"] = 1 + PERIOD_BOOST * focused * near
    if match.line.confidence is not None:
        found["confidence"] = 1 + CONFIDENCE_WEIGHT * (match.line.confidence - NEUTRAL_CONFIDENCE)
    return found


def nearness(day: str | None, period: Period) -> float:
    """1 within the period, fading to 0 outside it."""
    if day is None:
        return 0.0
    when = date.fromisoformat(day)
    distance = max((when - period.last).days / DAYS_LATE, (period.first - when).days / DAYS_EARLY, 0)
    return round(exp(-distance), 2)


def _weighted(counts: Mapping[str, float], query: Query) -> float:
    return sum([query.terms[term].weight * count for term, count in counts.items()])
