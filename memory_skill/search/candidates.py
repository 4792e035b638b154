"""The few lines of one store that are worth scoring in full."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, NamedTuple

from memory_skill.index import terms
from memory_skill.search import scoring
from memory_skill.search.query import Query
from memory_skill.search.scoring import Line

# The first ranking reads the postings of the rarest terms, up to this many plus a share of the store.
# Commoner terms still count when the candidates are scored.
POSTINGS_BUDGET = 2_500
POSTINGS_BUDGET_PER_LINE = 0.15

_COLUMNS = "row, file, position, id, date, session, confidence, twin"


class Pool(NamedTuple):
    """The lines of one store that a search may return."""

    db: sqlite3.Connection
    condition: str
    values: list[Any]


def matching(pool: Pool, query: Query, limit: int) -> list[Line]:
    """About `limit` lines that are likely to score best."""
    forms = sorted(query.forms, key=lambda form: (query.held[form], form))
    rare = _within_budget(forms, query)
    estimates = _estimates(pool.db, query, rare)
    lines = _best(pool, _leading(estimates, 2 * limit), limit)
    if len(lines) == limit or (len(rare) == len(forms) and len(estimates) <= 2 * limit):
        return lines
    # The filter is narrow, or the rare terms are in few lines. Start from what the filter allows.
    allowed = _allowed(pool)
    if len(allowed) <= limit:
        return by_row(pool, allowed)
    if len(rare) < len(forms) and len(estimates.keys() & allowed) < limit:
        estimates = _estimates(pool.db, query, forms)
    return _best(pool, _leading({row: estimates[row] for row in estimates.keys() & allowed}, limit), limit)


def highest(pool: Pool, scores: Mapping[int, float], limit: int) -> list[Line]:
    """The `limit` lines of the pool with the highest of these scores."""
    lines = _best(pool, _leading(scores, 2 * limit), limit)
    if len(lines) == limit or len(scores) <= 2 * limit:
        return lines
    return _best(pool, _leading({row: scores[row] for row in scores.keys() & _allowed(pool)}, limit), limit)


def by_row(pool: Pool, rows: Iterable[int]) -> list[Line]:
    listed = json.dumps(list(rows))
    return _lines(pool, "lines NOT INDEXED WHERE row IN (SELECT value FROM json_each(?)) AND", [listed])


def around(pool: Pool, centres: Iterable[Line], known: Iterable[Line]) -> list[Line]:
    """The lines near these ones in their files, other than those already known."""
    places = {(line.file, line.position + offset) for line in centres for offset in scoring.NEIGHBOURS}
    places -= {(line.file, line.position) for line in known}
    source = """(SELECT json_extract(value, '$[0]') AS f, json_extract(value, '$[1]') AS p FROM json_each(?))
        CROSS JOIN lines INDEXED BY lines_by_file ON file = f AND position = p WHERE"""
    return _lines(pool, source, [json.dumps(list(places))])


def _within_budget(forms: list[str], query: Query) -> list[str]:
    left = POSTINGS_BUDGET + POSTINGS_BUDGET_PER_LINE * query.size
    for count, form in enumerate(forms):
        left -= query.held[form]
        if left < 0:
            return forms[: max(count, 1)]
    return forms


def _estimates(db: sqlite3.Connection, query: Query, forms: list[str]) -> dict[int, float]:
    """Each row's score from these forms alone, as if it held each of them once."""
    sums: dict[int, float] = {}
    so_far = sums.get
    for form in forms:
        weight = sum(query.terms[term].weight * strength for term, strength in query.forms[form].items())
        for key in terms.holders(db, form):
            sums[key] = so_far(key, 0.0) + weight
    bits, mask = terms.LENGTH_BITS, terms.MAX_LENGTH
    damping = scoring.damping(query)
    once = [scoring.saturated(1, damping(length)) for length in range(mask + 1)]
    estimates = {key >> bits: total * once[key & mask] for key, total in sums.items()}
    if query.period:
        days = (query.period.first, min(query.period.last, query.period.last.max - _LATE) + _LATE)
        dated = db.execute("SELECT row FROM lines WHERE date BETWEEN ? AND ?", [str(day) for day in days])
        boost = 1 + scoring.PERIOD_BOOST * scoring.focus(len(query.terms))
        for (row,) in dated:
            estimates[row] = estimates.get(row, 0.0) * boost
    return estimates


_LATE = timedelta(scoring.DAYS_LATE)


def _leading(scores: Mapping[int, float], count: int) -> Mapping[int, float]:
    """The highest `count` scores and all that tie with them, so that row numbers decide nothing."""
    if len(scores) <= count:
        return scores
    least = sorted(scores.values())[-count]
    return {row: score for row, score in scores.items() if score >= least}


def _best(pool: Pool, scores: Mapping[int, float], limit: int) -> list[Line]:
    source = """(SELECT CAST(key AS INTEGER) AS found, value AS estimate FROM json_each(?))
        CROSS JOIN lines NOT INDEXED ON row = found WHERE"""
    order = f"ORDER BY estimate DESC, date DESC, position DESC, id LIMIT {limit}"
    return _lines(pool, source, [json.dumps(scores)], order)


def _allowed(pool: Pool) -> set[int]:
    (rows,) = pool.db.execute(
        f"SELECT json_group_array(row) FROM lines WHERE {pool.condition}", pool.values
    ).fetchone()
    return set(json.loads(rows))


def _lines(pool: Pool, source: str, values: list[Any], order: str = "") -> list[Line]:
    """`source` is SQL that includes the table `lines` and ends where a condition may follow."""
    found = pool.db.execute(
        f"""SELECT {_COLUMNS}, terms FROM (SELECT {_COLUMNS} FROM {source} ({pool.condition}) {order})
        CROSS JOIN documents USING (row)""",
        [*values, *pool.values],
    )
    return list(map(Line._make, found))
