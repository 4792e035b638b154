"""Fit a chat into a budget without dropping anything that the person said, or the answer to it."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

from memory_skill.importers.transcripts.events import AGENT, EDITED, FAILED, PERSON, WORKED
from memory_skill.importers.transcripts.excerpts import Mask, cost, excerpt
from memory_skill.results.chat_hits import Turn

# The share of a full page held back for detail, since a failure is often the lesson itself.
DETAIL_SHARE = 0.3
# No one message takes more of a page than this, so every page gets somewhere.
MESSAGE_SHARE = 0.3
# Detail goes in this order, and the shortest first: "Let me check" before "The cause is...".
_WORTH = {EDITED: 0, AGENT: 1, WORKED: 2, FAILED: 2}


class Page(NamedTuple):
    turns: list[Turn]
    left_out: int  # details that did not fit
    next_line: int | None  # where the next page starts, if there is one


def strip(turns: Iterable[Turn], room: int, mask: Mask) -> Page:
    """Return as much of the chat as fits in `room` bytes. Always reads `turns` to their end."""
    page = _Page(room)
    next_line = None
    for turn in turns:
        if next_line is None and not page.add(excerpt(turn, mask, int(room * MESSAGE_SHARE))):
            next_line = turn.line
    return Page(page.turns(before=next_line), page.left_out, next_line)


class _Page:
    """The dialogue, which is never dropped, and around it as much detail as there is room for."""

    def __init__(self, room: int) -> None:
        self.left_out = 0
        self._room = room
        self._count = 0
        self._dialogue: list[tuple[int, Turn]] = []
        self._dialogue_cost = 0
        self._details: list[tuple[int, int, int, Turn]] = []  # a heap, the least worth first
        self._details_cost = 0
        self._edited: set[str] = set()

    def add(self, turn: Turn) -> bool:
        """Take the turn, or return False if it has to start the next page."""
        self._count += 1
        if turn.role in (PERSON, AGENT):
            if not self._add_message(turn):
                return False
        elif turn.role != EDITED:
            self._add_detail(self._count, turn)
        elif turn.text not in self._edited:
            self._edited.add(turn.text)
            self._add_detail(self._count, turn)
        while self._details and self._dialogue_cost + self._details_cost > self._room:
            self._details_cost -= cost(heapq.heappop(self._details)[-1])
            self.left_out += 1
        return True

    def turns(self, before: int | None) -> list[Turn]:
        ordered = sorted(self._dialogue + [detail[2:] for detail in self._details])
        return [turn for _, turn in ordered if before is None or turn.line < before]

    def _add_message(self, turn: Turn) -> bool:
        if turn.role == AGENT and self._dialogue and self._dialogue[-1][1].role == AGENT:
            order, remark = self._dialogue.pop()  # only the last of the agent's messages is its answer
            self._dialogue_cost -= cost(remark)
            self._add_detail(order, remark)
        held_back = min(self._details_cost, self._room * DETAIL_SHARE)
        full = self._dialogue_cost + cost(turn) + held_back > self._room
        if full and self._dialogue and self._dialogue[0][1].line < turn.line:
            return False
        self._dialogue.append((self._count, turn))
        self._dialogue_cost += cost(turn)
        return True

    def _add_detail(self, order: int, turn: Turn) -> None:
        heapq.heappush(self._details, (_WORTH[turn.role], len(turn.text), order, turn))
        self._details_cost += cost(turn)
