"""The entries that are worth showing to an agent that did not ask: the right ones, or none."""

from typing import NamedTuple

from memory_skill.model import BOTH, Entry, Filter
from memory_skill.operations.read.recall import recall
from memory_skill.workspace.workspace import Workspace

MOST_ENTRIES = 3
_COMMAND_CHARACTERS = 200  # enough to name the tool and its target; the rest would drown the error


class Relevant(NamedTuple):
    """An entry that bears on a prompt. One that came on a weak match may come again on a strong one."""

    entry: Entry
    strong: bool

    def __getattr__(self, name: str) -> object:
        return getattr(self.entry, name)


def relevant(workspace: Workspace, query: str) -> list[Relevant]:
    """This project's and the global entries that are above the relevance floor.

    An extractive summary only quotes other entries, so it would say them twice.
    """
    here, k = Filter(here=True), 2 * MOST_ENTRIES
    hits = recall(workspace, query, here, scope=BOTH, k=k, budget=None, floor=True, explain=False)
    return [Relevant(hit.entry, hit.score >= 1) for hit in hits if not hit.entry.quotes_others][:MOST_ENTRIES]


def matching_error(workspace: Workspace, command: str, output: str) -> Entry | None:
    from memory_skill.operations.delivery.symptoms import shares_a_symptom, symptoms

    lines = symptoms(output)
    if not lines:  # as when grep finds nothing
        return None
    command = command.strip().partition("\n")[0][:_COMMAND_CHARACTERS]
    near = relevant(workspace, "\n".join((*lines, command)))
    return next((entry for entry, _ in near if shares_a_symptom(entry.text, lines, command)), None)
