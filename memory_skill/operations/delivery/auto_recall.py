"""The entries that are worth showing to an agent that did not ask: the right ones, or none."""

from typing import NamedTuple

from memory_skill.model import BOTH, Entry, Filter
from memory_skill.search import backends, floor
from memory_skill.search.go_aheads import is_go_ahead
from memory_skill.workspace.workspace import Workspace

MOST_ENTRIES = 3
STRONG = 2.0  # times the floor: a match this good is seldom chance
_COMMAND_CHARACTERS = 200  # enough to name the tool and its target; the rest would drown the error
# An error's distinctive words decide, so the search that offers entries to that test is lenient.
_ERROR_CANDIDATES = 10
_LEAST_FOR_AN_ERROR = 0.3


class Relevant(NamedTuple):
    """An entry that bears on a prompt. One that came on a weak match may come again on a strong one."""

    entry: Entry
    strong: bool


def relevant(workspace: Workspace, query: str) -> list[Relevant]:
    """Return this project's and the global entries that are above the relevance floor, best first."""
    if is_go_ahead(query):  # asked here too, as it saves opening the stores and loading a model
        return []
    view, settings = workspace.view(BOTH), workspace.settings
    chosen = backends.choose(
        view,
        query,
        settings.backend,
        settings.model,
        unattended=True,
        deadline=workspace.deadline,
        progress=None,
    )
    hits = floor.search(
        view,
        query,
        where=Filter(here=True),
        k=MOST_ENTRIES,
        aliases=settings.aliases,
        similarities=chosen.similarities,
    )
    return [Relevant(hit.entry, hit.score >= STRONG) for hit in floor.near_the_best(hits)]


def matching_error(workspace: Workspace, command: str, output: str) -> Entry | None:
    """Return the entry about the error that a command's output reports, if there is one."""
    from memory_skill.operations.delivery.symptoms import symptoms
    from memory_skill.search.same_error import explains

    lines = symptoms(output)
    if not lines:  # as when grep finds nothing
        return None
    command = command.strip().partition("\n")[0][:_COMMAND_CHARACTERS]
    query, view = "\n".join((*lines, command)), workspace.view(BOTH)
    near = floor.search(view, query, where=Filter(here=True), k=_ERROR_CANDIDATES, least=_LEAST_FOR_AN_ERROR)
    return next((hit.entry for hit in near if explains(hit.entry, lines, command)), None)
