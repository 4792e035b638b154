"""Recall: the entries that best answer a query."""

from memory_skill.model import Filter, Hit
from memory_skill.operations.filters import check_count
from memory_skill.operations.workspace import Workspace
from memory_skill.output.lines import within_budget
from memory_skill.search import ranking


class Results(list[Hit]):
    """The hits, best first, and the name of the backend that found them."""

    backend = "lexical"
    left_out = 0  # hits that did not fit the budget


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
) -> Results:
    check_count("k", k)
    check_count("budget", budget)
    hits = ranking.search(
        workspace.view(scope),
        query,
        where=where,
        k=k,
        today=workspace.today,
        aliases=workspace.settings.aliases,
        floor=floor,
        explain=explain,
    )
    fitting = within_budget([hit.entry for hit in hits], budget)
    results = Results(hit for hit in hits if hit.entry in fitting)
    results.left_out = len(hits) - len(results)
    return results
