"""Why a hit ranked where it did, in words."""

from memory_skill.model import Entry
from memory_skill.search import floor, hits, scoring
from memory_skill.search.hits import Scored
from memory_skill.search.query import Query

SHOWN_TERMS = 8


def reasons(item: Scored, entry: Entry, query: Query) -> tuple[str, ...]:
    """The parts that add up, then the factors that multiply, then what automatic recall would make of it."""
    factors = hits.penalties(entry)
    if item.link:
        parts = [item.link]
    else:
        parts = _parts(item, query)
        factors = scoring.boosts(item.match, query) | factors
    return (
        *parts,
        *(f"{name} x{factor:.2f}" for name, factor in factors.items()),
        f"relevance {floor.Gauge(query).relevance(item):.2f} (the floor is 1)",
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
    """The matched terms, weightiest first. `a~b` says that the entry has b for the query's a."""
    held = f" {match.line.terms} "
    found = sorted(match.counts, key=lambda term: (-query.terms[term].weight * match.counts[term], term))
    shown = []
    for term in found[:SHOWN_TERMS]:
        forms = [form for form, matched in query.forms.items() if term in matched and f" {form} " in held]
        shown.append(f"{term}~{forms[0]}" if forms and term not in forms else term)
    more = len(found) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")
