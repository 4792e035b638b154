"""Recall: the entries that best answer a query."""

from collections.abc import Callable
from functools import partial

from memory_skill.checks import check_count
from memory_skill.model import Filter
from memory_skill.output.lines import within_budget
from memory_skill.results.recall import Results
from memory_skill.search import backends, ranking
from memory_skill.search import floor as above_floor
from memory_skill.workspace.workspace import Workspace


def recall(
    workspace: Workspace,
    query: str,
    where: Filter,
    *,
    scope: str,
    k: int,
    budget: int | None,
    floor: bool,
    explain: bool,
    backend: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Results:
    """Return the best `k` hits that fit the budget. With `floor`, only those above the relevance floor."""
    check_count("k", k)
    check_count("budget", budget)
    view = workspace.view(scope)
    chosen = backends.choose(
        view,
        query,
        backend or workspace.settings.backend,
        workspace.settings.model,
        unattended=workspace.deadline is not None or (floor and backend is None),
        deadline=workspace.deadline,
        progress=progress,
    )
    search = above_floor.search if floor else partial(ranking.search, today=workspace.today)
    aliases, similarities = workspace.settings.aliases, chosen.similarities
    hits = search(view, query, where=where, k=k, aliases=aliases, explain=explain, similarities=similarities)
    fitting = within_budget([hit.entry for hit in hits], budget)
    results = Results(hit for hit in hits if hit.entry in fitting)
    results.backend, results.fallback = chosen.name, chosen.fallback
    results.left_out = len(hits) - len(results)
    return results
