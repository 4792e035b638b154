"""Which entries answer a query, best first."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from math import prod

from memory_skill.index.analyser import analyse
from memory_skill.index.candidates import Pool
from memory_skill.index.statistics import Statistics
from memory_skill.index.view import OTHER_PROJECT, View
from memory_skill.model import Filter, Hit
from memory_skill.search import boosts, candidates, hits, hops, scoring
from memory_skill.search.candidates import Similarities
from memory_skill.search.hits import Loaded, Scored
from memory_skill.search.periods import Period, named_period
from memory_skill.search.query import Query, trimmed
from memory_skill.search.scoring import Match

# Lines of each store that are scored in full, beyond the number asked for.
CANDIDATES = 70
# The best of them, whose neighbours are scored too.
CENTRES = 12
MAX_TERMS_FOR_NEIGHBOURS = 40  # past this their part has faded too far to be worth the look
# Cosine similarity is added to a word score whose best is 1, with this weight.
MEANING_WEIGHT = 1.0
# Unrelated sentences score up to about this with the usual models, so less is no reason to show an entry.
MIN_SIMILARITY = 0.25
# What a line scores for no more than being from the days that the query names.
DATE_ALONE = 0.05
# Another project's entry that scores this many times this project's best is the answer, and may come first.
FAR_BETTER = 1.5


def search(
    view: View,
    query: str,
    *,
    where: Filter,
    k: int,
    today: str,
    aliases: Mapping[str, Sequence[str]] = {},
    explain: bool = False,
    similarities: Similarities | None = None,
) -> list[Hit]:
    """Return the best `k` entries."""
    text = trimmed(query)
    period = named_period(text, date.fromisoformat(today))
    with view.snapshot():
        statistics = Statistics(view, here=where.here)
        asked = Query(text, statistics, aliases=aliases, light=analyse(period.words) if period else ())
        pools = [Pool(view, index, where) for index in view.stocked]
        mixed = statistics.has_other_projects and not where.here
        # This project's lines are looked for apart, or very many of another's would leave them no place.
        own = [Pool(view, index, where._replace(here=True)) for index in view.stocked] if mixed else []
        found = [list(_found(some, asked, period, similarities, k + CANDIDATES)) for some in (pools, own)]
        best_words = max((one.match.own + one.match.borrowed for some in found for one in some), default=0.0)
        scored, local = (list(_fused(some, asked, period, best_words)) for some in found)
        best = _best(view, pools, asked, scored, k)
        if mixed:
            best = _this_project_first(_best(view, own, asked, local, k), best, k)
    if not explain:
        return [Hit(entry, round(item.score, 4)) for item, entry in best]
    from memory_skill.search.explain import reasons

    return [
        Hit(entry, round(item.score, 4), reasons(item, entry, asked, boosts.of(item.match, asked, period)))
        for item, entry in best
    ]


def _found(
    pools: list[Pool], query: Query, period: Period | None, similarities: Similarities | None, limit: int
) -> Iterator[Scored]:
    """Yield every store's candidates, not yet scored against each other."""
    damp = scoring.damping(query)
    for pool in pools:
        similar = similarities(pool.index) if similarities else {}
        lines = candidates.matching(pool, query, limit, similar=similar, favoured=_dated(pool, query, period))
        matches = [Match(line, query, damp) for line in lines]
        if len(query.weights) <= MAX_TERMS_FOR_NEIGHBOURS:
            matches.sort(key=lambda one: (round(one.own, 9), one.line.position, one.line.id), reverse=True)
            centres = [match.line for match in matches[:CENTRES] if match.own]
            matches += [Match(line, query, damp) for line in candidates.around(pool, centres, lines)]
            scoring.borrow(matches, query)
        yield from (Scored(0.0, pool.index, match, similar.get(match.line.row)) for match in matches)


def _dated(pool: Pool, query: Query, period: Period | None) -> dict[int, float]:
    """Return the rows from the days that the query names and the week after, each with its boost."""
    if not period:
        return {}
    late = timedelta(boosts.DAYS_LATE)
    rows = pool.rows_between(str(period.first), str(min(period.last, date.max - late) + late))
    return dict.fromkeys(rows, 1 + boosts.PERIOD * scoring.focus(query))


def _fused(found: list[Scored], query: Query, period: Period | None, best_words: float) -> Iterator[Scored]:
    """Give each line its score, and drop those with no reason to be shown."""
    for _, index, match, similarity, _ in found:
        if match.own or (similarity or 0.0) >= MIN_SIMILARITY:
            if best_words:
                match.scale(1 / best_words)
            score = match.own + match.borrowed + MEANING_WEIGHT * max(similarity or 0.0, 0.0)
        elif period and boosts.nearness(match.line.date, period) == 1:
            score = DATE_ALONE
        else:
            continue
        yield Scored(score * prod(boosts.of(match, query, period).values()), index, match, similarity)


def _best(view: View, pools: list[Pool], query: Query, scored: list[Scored], k: int) -> list[Loaded]:
    """Load the best `k` of these lines and of those one hop from them."""
    best = hits.load(view, hits.ordered(scored), k)
    if linked := list(hops.linked(pools, query, best)):
        return hits.load(view, hits.ordered([*scored, *linked]), k)
    return best


def _this_project_first(own: list[Loaded], anywhere: list[Loaded], k: int) -> list[Loaded]:
    """Give other projects' entries the places that this one's leave. One that is far better goes first."""
    others = [(item, entry) for item, entry in anywhere if OTHER_PROJECT in entry.marks]
    if not (own and others):
        return own or anywhere
    ahead = [others.pop(0)] if k > 1 and others[0][0].score > FAR_BETTER * own[0][0].score else []
    least = own[-1][0].score
    behind = [(item._replace(score=min(item.score, least)), entry) for item, entry in others]
    return [*ahead, *own, *behind][:k]
