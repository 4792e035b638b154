"""How well a line answers a query. Nothing here touches a database."""

from collections.abc import Callable, Iterable, Mapping

from memory_skill.index.candidates import Line
from memory_skill.index.terms import entity_term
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


class Match:
    """A line, and what it has in common with the query. A plain class, since scoring fills it in by steps."""

    __slots__ = ("borrowed", "counts", "forms", "line", "names", "own")

    def __init__(self, line: Line, query: Query, damp: Callable[[int], float]) -> None:
        held = line.terms.split()
        damped = damp(len(held))
        self.line = line
        self.names = query.entities.intersection(held)
        self.forms: dict[str, str] = {}  # by query term: the form in which the line has it
        self.counts: dict[str, float] = {}  # by query term: BM25's term frequency, and less for a variant
        for form in sorted(query.forms.keys() & held):
            self._note(form, query, saturated(held.count(form), damped))
        for phrase in query.phrases:
            if f" {phrase} " in f" {line.terms} " or entity_term(phrase.split()) in self.names:
                self._note(phrase, query, saturated(1, damped))
        self.own = _weighted(self.counts, query)
        self.borrowed = 0.0

    def scale(self, factor: float) -> None:
        self.own *= factor
        self.borrowed *= factor

    def _note(self, form: str, query: Query, frequency: float) -> None:
        for term, strength in query.forms[form].items():
            if strength * frequency > self.counts.get(term, 0.0):
                self.forms[term], self.counts[term] = form, strength * frequency


def damping(query: Query) -> Callable[[int], float]:
    """Return BM25's length normalisation for this query, as a function of an entry's length."""
    count = len(query.weights)
    b = SHORT_QUERY_B + (1 - SHORT_QUERY_B) * count / (count + HALFWAY_TERMS)
    return lambda length: K1 * (1 - b + b * length / query.mean_length)


def focus(query: Query) -> float:
    """Return 1 for a short query, and less the longer it is."""
    return min(1.0, FOCUSED_TERMS / max(len(query.weights), 1))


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
        match.borrowed = _weighted(lent, query) * focus(query)


def _weighted(counts: Mapping[str, float], query: Query) -> float:
    return sum([query.weights[term] * count for term, count in counts.items()])
