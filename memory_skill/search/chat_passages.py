"""Finding the talk about one matter in a stretch of a chat, and in that, what was decided."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import hypot

from memory_skill.index.chats import term_codes
from memory_skill.results.chats import AGENT, PERSON, Turn
from memory_skill.search.passages import best_passage

Weights = Mapping[int, float]

# An exchange is a message of the person's with its replies. It belongs to a talk if this much of its weight
# is in terms that the talk has used,
ON_TOPIC = 0.3
# and a talk has ended after this many in a row that do not.
MOST_ASIDES = 2

# The share of a passage that its conclusion, and any other turn, may take.
CONCLUSION_SHARE = 0.55
TURN_SHARE = 0.3
LEAST_TURN_BYTES = 160  # a shorter piece of a turn misleads more than it tells
LABEL_BYTES = 16  # what a printed turn has besides its text
CUT = "…"

_CODE_BLOCK = r"(?s)```.*?```\s*"


def talk_about(
    turns: Sequence[Turn],
    following: Sequence[Turn],
    about: Weights,
    weigh: Callable[[Iterable[int]], Weights],
) -> list[Turn]:
    """Return the exchanges around the one that best matches `about`, for as long as they keep to its topic.

    The talk can run on into the `following` turns, since that is where it may have been settled.
    """
    exchanges = _exchanges([*turns, *following])
    terms = [{code for turn in exchange for code in term_codes(turn.text)} for exchange in exchanges]
    if not (own := range(len(_exchanges(turns)))):
        return []
    weights = weigh(set().union(*terms))
    best = max(own, key=lambda at: sum(about[code] for code in about.keys() & terms[at]))
    topic = terms[best] | about.keys()

    def reach(places: range) -> int:
        last = best
        for at in places:
            if abs(at - last) > MOST_ASIDES + 1:
                break
            shared = sum(weights[code] for code in terms[at] & topic)
            if shared >= ON_TOPIC * sum(weights[code] for code in terms[at]) and shared:
                last = at
                topic.update(terms[at])
        return last

    end = reach(range(best + 1, len(exchanges)))
    start = reach(range(best - 1, -1, -1))
    return [turn for exchange in exchanges[start : end + 1] for turn in exchange]


def decided(turns: Sequence[Turn], main_terms: Weights, query: str, room: int) -> list[Turn]:
    """Return as much of a talk as fits in `room` bytes, in its order, with what was decided chosen first.

    That is its conclusion, and then what the person said after opening it: their corrections are the rules.
    The opening and the agent's other turns, which hold what was proposed and refused, come last.
    """
    if sum(_cost(turn.text) for turn in turns) <= room:
        return list(turns)
    worth = _worth(turns, main_terms)
    replies = [at for at, turn in enumerate(turns) if turn.role == AGENT]
    conclusion = max(replies, key=worth.__getitem__, default=len(turns) - 1)

    def priority(at: int) -> tuple[bool, bool, bool, float]:
        return at != conclusion, turns[at].role != PERSON, at == 0, -worth[at]

    chosen, left = {}, room
    for at in sorted(range(len(turns)), key=priority):
        share = CONCLUSION_SHARE if at == conclusion else TURN_SHARE
        most = min(max(int(room * share), LEAST_TURN_BYTES), left)
        if _cost(text := turns[at].text) > most:
            text = (
                _shortened(text, f"{query}\n{turns[conclusion].text[-room:]}", most)
                if most >= LEAST_TURN_BYTES
                else ""
            )
        if text:
            chosen[at] = turns[at]._replace(text=text)
            left -= _cost(text)
    return [chosen[at] for at in sorted(chosen)]


def _worth(turns: Sequence[Turn], main_terms: Weights) -> list[float]:
    """Rate each turn by how much of the matter it covers, and by how late it is: the last word stands."""
    covered = [
        hypot(*(main_terms[code] for code in main_terms.keys() & term_codes(turn.text))) for turn in turns
    ]
    return [amount * (at + 1) / len(turns) for at, amount in enumerate(covered)]


def _shortened(text: str, about: str, most: int) -> str:
    """Cut a turn to cost at most `most`: first its blocks of code, and then all but its best sentences."""
    prose = " ".join(re.sub(_CODE_BLOCK, f"{CUT} ", text).split())
    if prose.strip(f"{CUT} ") == "":
        prose = " ".join(text.split())
    if _cost(prose) <= most:
        return prose
    part = best_passage(prose, about, most - _cost(2 * f"{CUT} "))
    return f"{'' if prose.startswith(part) else f'{CUT} '}{part}{'' if prose.endswith(part) else f' {CUT}'}"


def _exchanges(turns: Sequence[Turn]) -> list[list[Turn]]:
    exchanges: list[list[Turn]] = []
    for turn in turns:
        if turn.role == PERSON or not exchanges:
            exchanges.append([])
        exchanges[-1].append(turn)
    return exchanges


def _cost(text: str) -> int:
    """Return the bytes of a printed turn, in which a line break is ` ↵ `."""
    return LABEL_BYTES + len(text.encode()) + 4 * text.count("\n")
