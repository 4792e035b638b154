"""The few lines of one store that are worth scoring in full."""

from collections.abc import Callable, Iterable, Mapping

from memory_skill.index import terms
from memory_skill.index.candidates import Line, Pool
from memory_skill.index.index import Index
from memory_skill.search import scoring
from memory_skill.search.query import Query

# The first ranking reads the postings of the rarest terms, up to this many plus a share of the store.
# Commoner terms still count when the candidates are scored.
POSTINGS_BUDGET = 2_500
POSTINGS_BUDGET_PER_LINE = 0.15

# For one index, each row's cosine similarity to the query.
Similarities = Callable[[Index], Mapping[int, float]]


def matching(
    pool: Pool,
    query: Query,
    limit: int,
    *,
    similar: Mapping[int, float] = {},
    favoured: Mapping[int, float] = {},
) -> list[Line]:
    """Return about `limit` lines whose words are likely to score best, and as many of the most `similar`.

    `favoured` are rows to consider even if they match nothing, with what their scores are multiplied by.
    """
    lines = _by_words(pool, query, limit, favoured)
    return list({*lines, *_highest(pool, similar, limit)}) if similar else lines


def around(pool: Pool, centres: Iterable[Line], known: Iterable[Line]) -> list[Line]:
    """Return the lines near these ones in their files, other than those already known."""
    places = {(line.file, line.position + offset) for line in centres for offset in scoring.NEIGHBOURS}
    return pool.by_place(places - {(line.file, line.position) for line in known})


def _by_words(pool: Pool, query: Query, limit: int, favoured: Mapping[int, float]) -> list[Line]:
    forms = sorted(query.forms, key=lambda form: (query.held[form], form))
    rare = _within_budget(forms, query)
    estimates = _estimates(pool, query, rare, favoured)
    lines = pool.best(_leading(estimates, 2 * limit), limit)
    if len(lines) == limit or (len(rare) == len(forms) and len(estimates) <= 2 * limit):
        return lines
    # The filter is narrow, or the rare terms are in few lines. Start from what the filter allows.
    allowed = pool.rows()
    if len(allowed) <= limit:
        return pool.by_row(allowed)
    if len(rare) < len(forms) and len(estimates.keys() & allowed) < limit:
        estimates = _estimates(pool, query, forms, favoured)
    return _best_allowed(pool, estimates, allowed, limit)


def _highest(pool: Pool, scores: Mapping[int, float], limit: int) -> list[Line]:
    lines = pool.best(_leading(scores, 2 * limit), limit)
    if len(lines) == limit or len(scores) <= 2 * limit:
        return lines
    return _best_allowed(pool, scores, pool.rows(), limit)


def _within_budget(forms: list[str], query: Query) -> list[str]:
    left = POSTINGS_BUDGET + POSTINGS_BUDGET_PER_LINE * query.size
    for count, form in enumerate(forms):
        left -= query.held[form]
        if left < 0:
            return forms[: max(count, 1)]
    return forms


def _estimates(pool: Pool, query: Query, forms: list[str], favoured: Mapping[int, float]) -> dict[int, float]:
    """Return each row's score from these forms alone, as if it held each of them once."""
    sums: dict[int, float] = {}
    so_far = sums.get
    for form in forms:
        weight = sum(query.weights[term] * strength for term, strength in query.forms[form].items())
        for key in terms.holders(pool.index.db, form):
            sums[key] = so_far(key, 0.0) + weight
    bits, mask = terms.LENGTH_BITS, terms.MAX_LENGTH
    damping = scoring.damping(query)
    once = [scoring.saturated(1, damping(length)) for length in range(mask + 1)]
    estimates = {key >> bits: total * once[key & mask] for key, total in sums.items()}
    for row, boost in favoured.items():
        estimates[row] = estimates.get(row, 0.0) * boost
    return estimates


def _best_allowed(pool: Pool, scores: Mapping[int, float], allowed: set[int], limit: int) -> list[Line]:
    return pool.best(_leading({row: scores[row] for row in scores.keys() & allowed}, limit), limit)


def _leading(scores: Mapping[int, float], count: int) -> Mapping[int, float]:
    """Return the highest `count` scores and all that tie with them, so that row numbers decide nothing."""
    if len(scores) <= count:
        return scores
    least = sorted(scores.values())[-count]
    return {row: score for row, score in scores.items() if score >= least}
