"""The entries that are relevant enough to show unasked. Wrong context is worse than none."""

from collections.abc import Mapping, Sequence

from memory_skill.index.candidates import Pool
from memory_skill.index.statistics import Statistics
from memory_skill.index.view import View
from memory_skill.model import Filter, Hit
from memory_skill.search import candidates, hits
from memory_skill.search.candidates import Similarities
from memory_skill.search.go_aheads import is_go_ahead
from memory_skill.search.hits import Scored
from memory_skill.search.query import Query, trimmed
from memory_skill.search.relevance import Gauge

CANDIDATES = 40  # of each store, beyond the number asked for: a line that passes the floor is no further down
# A hit that falls this far behind the best is seldom of use, though it passes the floor.
SHARE_OF_THE_BEST = 0.8


def search(
    view: View,
    prompt: str,
    *,
    where: Filter,
    k: int,
    aliases: Mapping[str, Sequence[str]] = {},
    similarities: Similarities | None = None,
    explain: bool = False,
    least: float = 1.0,
) -> list[Hit]:
    """Return up to `k` entries with a relevance of `least` or more, which is their score.

    An extractive summary is never among them: it would say its sources a second time.
    """
    if is_go_ahead(prompt):
        return []
    with view.snapshot():
        query = Query(trimmed(prompt), Statistics(view, here=where.here), aliases=aliases, unasked=True)
        gauge, scored = Gauge(query), []
        for index in view.stocked:
            similar = similarities(index) if similarities else {}
            for line in candidates.matching(Pool(view, index, where), query, k + CANDIDATES, similar=similar):
                match, similarity = gauge.match(line), similar.get(line.row)
                if (relevance := gauge.relevance(match, similarity, least)) >= least:
                    scored.append(Scored(relevance, index, match, similarity))
        best = hits.load(view, hits.ordered(scored), k, summaries=False)
    if explain:
        from memory_skill.search.explain import reasons

        return [Hit(entry, round(item.score, 4), reasons(item, entry, query, {})) for item, entry in best]
    return [Hit(entry, round(item.score, 4)) for item, entry in best]


def near_the_best(hits: list[Hit]) -> list[Hit]:
    """Return those of the ordered hits that do not fall far behind the first."""
    return [hit for hit in hits if hit.score >= SHARE_OF_THE_BEST * hits[0].score]
