"""The passages of past chats that a prompt brings unasked. Most bring none, and import little."""

import os
from collections.abc import Callable, Sequence

from memory_skill.index.chats import ChatIndex
from memory_skill.model import Entry, Filter
from memory_skill.operations.chats import consent
from memory_skill.operations.chats.opening import with_index_if_free
from memory_skill.operations.chats.searching import Talk, find_matters
from memory_skill.search.go_aheads import is_go_ahead
from memory_skill.workspace.workspace import Workspace

MOST_MATTERS = 2


def unasked_matters(
    workspace: Workspace, prompt: str, session: str, entries: Sequence[Entry], has_mark: Callable[[str], bool]
) -> list[list[Talk]]:
    """Return the matters that clearly bear on a prompt, each with the talks that the model does not have.

    `entries` are those that bear on the prompt, which outrank the chats that they came from. `has_mark` tells
    whether the session has a talk's mark.
    """
    if is_go_ahead(prompt):
        return []
    is_new = not os.path.exists(consent.index_path(workspace))

    def search(index: ChatIndex) -> list[list[Talk]]:
        if is_new:  # the setting was turned on in the middle of a session
            from memory_skill.operations.chats.indexing import Indexer

            Indexer(workspace, index).catch_up()
        return find_matters(
            workspace, index, prompt, Filter(), running={session}, most=MOST_MATTERS, floor=True
        )

    def is_known(talk: Talk) -> bool:
        return has_mark(talk.mark) or any(map(talk.is_saved_as, entries))

    matters = (_after_last(talks, is_known) for talks in with_index_if_free(workspace, search) or ())
    return [talks for talks in matters if talks]


def passage_lines(
    workspace: Workspace,
    matters: Sequence[Sequence[Talk]],
    prompt: str,
    room: int,
    beside: Sequence[str],
    claim: Callable[[str], bool],
) -> list[str]:
    """Return the passages' lines that fit in `room` bytes with a fence and other lines, and mark them."""
    from memory_skill.operations.delivery.chat_hits import fitting_hits
    from memory_skill.output.chats import hit_lines
    from memory_skill.output.fence import FENCE_BYTES
    from memory_skill.output.lines import size

    room -= FENCE_BYTES + sum(size(line) + 1 for line in beside)
    hits = fitting_hits(workspace, matters, prompt, room)
    # A hook that is wired twice runs twice at once. The one that claims the first hit gives them all.
    if not (hits and claim(hits[0].mark)):
        return []
    for hit in hits[1:]:
        claim(hit.mark)
    return hit_lines(hits)


def _after_last(talks: list[Talk], is_known: Callable[[Talk], bool]) -> list[Talk]:
    """Return the talks after the last that the model knows. An earlier one would read as the last word."""
    return talks[max((at + 1 for at, talk in enumerate(talks) if is_known(talk)), default=0) :]
