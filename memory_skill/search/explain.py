"""Why a hit ranked where it did, in words."""

from memory_skill.model import Entry
from memory_skill.search import hits, scoring
from memory_skill.search.hits import Scored
from memory_skill.search.query import Query
from memory_skill.search.relevance import Gauge

SHOWN_TERMS = 8


def reasons(item: Scored, entry: Entry, query: Query, boosts: dict[str, float]) -> tuple[str, ...]:
    """Return the parts that add up, the factors that multiply, and what automatic recall would make of it."""
    parts = [item.link] if item.link else _parts(item, query)
    factors = ({} if item.link else boosts) | hits.penalties(entry)
    gauge = Gauge(query)
    return (
        *parts,
        *(f"{name} x{factor:.2f}" for name, factor in factors.items()),
        f"relevance {gauge.relevance(gauge.match(item.match.line), item.similarity):.2f} (the floor is 1)",
    )


def _parts(item: Scored, query: Query) -> list[str]:
    match = item.match
    parts = []
    if match.own:
        parts.append(f"words {match.own:.2f} ({_terms(match, query)})")
    if match.borrowed:
        parts.append(f"neighbours +{match.borrowed:.2f}")
    if item.similarity is not None:
        parts.append(f"meaning {item.similarity:.2f}")
    return parts


def _terms(match: scoring.Match, query: Query) -> str:
    """Return the matched terms, weightiest first. `a~b` says that the entry has b for the query's a."""
    found = sorted(match.counts, key=lambda term: (-query.weights[term] * match.counts[term], term))
    shown = [
        term if match.forms[term] == term else f"{term}~{match.forms[term]}" for term in found[:SHOWN_TERMS]
    ]
    more = len(found) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")
