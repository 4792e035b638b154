"""Which entries answer a query, best first."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from math import prod

from memory_skill.index.index import Index
from memory_skill.index.view import View
from memory_skill.model import Filter, Hit
from memory_skill.search import candidates, hits, scoring
from memory_skill.search.candidates import Pool
from memory_skill.search.floor import above_floor
from memory_skill.search.hits import Scored
from memory_skill.search.periods import named_period
from memory_skill.search.query import Query, trimmed, weigh
from memory_skill.search.scoring import Match

# Lines of each store that are scored in full, beyond the number asked for.
CANDIDATES = 70
CANDIDATES_FOR_FLOOR = 40  # a hit that stands far enough out to pass the floor is not further down
# The best of them, whose neighbours are scored too.
CENTRES = 12
MAX_TERMS_FOR_NEIGHBOURS = 40  # past this their part has faded too far to be worth the look
# Cosine similarity is added to a word score whose best is 1, with this weight.
MEANING_WEIGHT = 1.0
# Unrelated sentences score up to about this with the usual models, so less is no reason to show an entry.
MIN_SIMILARITY = 0.25
# What a line scores for no more than being from the days that the query names.
DATE_ALONE = 0.05

# For one index, each row's cosine similarity to the query.
Similarities = Callable[[Index], Mapping[int, float]]


def search(
    view: View,
    query: str,
    *,
    where: Filter,
    k: int,
    today: str,
    aliases: Mapping[str, Sequence[str]] = {},
    floor: bool = False,
    explain: bool = False,
    similarities: Similarities | None = None,
) -> list[Hit]:
    """The best `k` entries. With `floor`, only those relevant enough to show unasked."""
    text = trimmed(query)
    period = named_period(text, date.fromisoformat(today))
    with view.snapshot():
        asked = weigh([index.db for index in view.stocked], text, aliases=aliases, period=period)
        pools = [(index, Pool(index.db, *view.condition(index, where))) for index in view.stocked]
        limit = k + (CANDIDATES_FOR_FLOOR if floor else CANDIDATES)
        scored = hits.ordered(_fused(list(_found(pools, asked, similarities, limit)), asked))
        best = hits.load(view, above_floor(scored, asked, k) if floor else scored, k)
        if not floor:
            from memory_skill.search import hops

            if linked := list(hops.linked(pools, asked, best)):
                best = hits.load(view, hits.ordered([*scored, *linked]), k)
    if explain:
        from memory_skill.search.explain import reasons

        return [Hit(entry, round(item.score, 4), reasons(item, entry, asked)) for item, entry in best]
    return [Hit(entry, round(item.score, 4)) for item, entry in best]


def _found(
    pools: list[tuple[Index, Pool]], query: Query, similarities: Similarities | None, limit: int
) -> Iterator[Scored]:
    """Every store's candidates, not yet scored against each other."""
    for index, pool in pools:
        similar = similarities(index) if similarities else {}
        for match in _matches(pool, query, similar, limit):
            yield Scored(0.0, index, match, similar.get(match.line.row))


def _matches(pool: Pool, query: Query, similar: Mapping[int, float], limit: int) -> list[Match]:
    lines = candidates.matching(pool, query, limit)
    if similar:
        lines = list({*lines, *candidates.highest(pool, similar, limit)})
    damp = scoring.damping(query)
    matches = [Match(line, query, damp) for line in lines]
    if len(query.terms) > MAX_TERMS_FOR_NEIGHBOURS:
        return matches
    matches.sort(key=lambda match: (round(match.own, 9), match.line.position, match.line.id), reverse=True)
    centres = [match.line for match in matches[:CENTRES] if match.own]
    matches += [Match(line, query, damp) for line in candidates.around(pool, centres, lines)]
    scoring.borrow(matches, query)
    return matches


def _fused(found: list[Scored], query: Query) -> Iterator[Scored]:
    """Give each line its score, and drop those with no reason to be shown."""
    best = max((item.match.own + item.match.borrowed for item in found), default=0.0)
    for _, index, match, similarity, _ in found:
        if match.own or (similarity or 0.0) >= MIN_SIMILARITY:
            if best:
                match.scale(1 / best)
            score = match.own + match.borrowed + MEANING_WEIGHT * max(similarity or 0.0, 0.0)
        elif query.period and scoring.nearness(match.line.date, query.period) == 1:
            score = DATE_ALONE
        else:
            continue
        yield Scored(score * prod(scoring.boosts(match, query).values()), index, match, similarity)
