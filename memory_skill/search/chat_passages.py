"""Finding the talk about one matter in a stretch of a chat, and in that, what was decided."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from math import hypot

from memory_skill.index.chat_rows import Message
from memory_skill.results.chat_hits import AGENT, PERSON, Turn
from memory_skill.search.passages import best_passage

# An exchange is a message of the person's with its replies. It goes on with a talk if this much of its weight
# is in terms that the talk has used, or if it says too little to tell ("Right, leave it at 7").
ON_TOPIC = 0.15
FEW_TERMS = 8
# Twice as much is needed once a talk is this long, since it has then used many words, or after more asides.
LONG_TALK = 4
MOST_ASIDES = 2
# An exchange that has this much of what the best one has of the query belongs to the talk in any case.
ASKED_SHARE = 0.5

# The share of a passage that its conclusion, and any other turn, may take.
CONCLUSION_SHARE = 0.55
TURN_SHARE = 0.3
LEAST_TURN_BYTES = 160  # a shorter piece of a turn misleads more than it tells
LABEL_BYTES = 16  # what a printed turn has besides its text
CUT = "…"

_ABOUT_CHARACTERS = 600  # of the query and of the end of the conclusion, which choose a long turn's sentences
_CODE_BLOCK = r"(?s)```.*?```\s*"


def talk_about(
    messages: Sequence[Message],
    following: Sequence[Message],
    about: Mapping[int, float],
    weigh: Callable[[Iterable[int]], Mapping[int, float]],
) -> list[Message]:
    """Return the exchange that best matches `about`, with those before and after it that keep to its topic.

    The talk can run on into the `following` messages, since that is where it may have been settled.
    """
    exchanges = _exchanges([*messages, *following])
    terms = [set[int]().union(*(each.codes for each in exchange)) for exchange in exchanges]
    if not (own := range(len(_exchanges(messages)))):
        return []
    weights = weigh(set().union(*terms))
    asked = [sum(about[code] for code in about.keys() & each) for each in terms]
    best = max(own, key=asked.__getitem__)
    topic, taken = terms[best] | about.keys(), {best}
    for places in (range(best + 1, len(exchanges)), range(best - 1, -1, -1)):
        last, trailing = best, True
        for at in places:
            whole, shared = (sum(map(weights.__getitem__, each)) for each in (terms[at], terms[at] & topic))
            near = abs(at - last) <= MOST_ASIDES + 1
            needed = ON_TOPIC * (1 if near and len(taken) < LONG_TALK else 2)
            if shared > needed * whole or asked[at] >= ASKED_SHARE * asked[best]:
                taken.update(range(min(at, last), max(at, last) + 1) if near else (at,))
                topic |= terms[at]
                last, trailing = at, True
            elif (
                trailing := trailing and near and sum(len(each.codes) for each in exchanges[at]) <= FEW_TERMS
            ):
                taken.add(at)
    return [message for at in sorted(taken) for message in exchanges[at]]


def best_coverage(messages: Sequence[Message], weights: Mapping[int, float]) -> float:
    """Return the largest share of these terms' weight that one exchange has."""
    held = (
        set(weights).intersection(chain(*(each.codes for each in exchange)))
        for exchange in _exchanges(messages)
    )
    return max((sum(map(weights.__getitem__, terms)) for terms in held), default=0) / (
        sum(weights.values()) or 1
    )


def decided(
    messages: Sequence[Message], main_terms: Mapping[int, float], query: str, room: int
) -> list[Turn]:
    """Return as much of a talk as fits in `room` bytes, in its order, with what was decided chosen first.

    That is its conclusion, and then what the person said after opening it: their corrections are the rules.
    The opening and the agent's other turns, which hold what was proposed and refused, come last.
    """
    turns = [message.turn for message in messages]
    if sum(_cost(turn.text) for turn in turns) <= room:
        return turns
    worth = _worth(messages, main_terms)
    replies = [at for at, turn in enumerate(turns) if turn.role == AGENT]
    conclusion = max(replies, key=worth.__getitem__, default=len(turns) - 1)

    def priority(at: int) -> tuple[bool, bool, bool, float]:
        return at != conclusion, turns[at].role != PERSON, at == 0, -worth[at]

    about = f"{query[:_ABOUT_CHARACTERS]}\n{turns[conclusion].text[-_ABOUT_CHARACTERS:]}"
    chosen, left = {}, room
    for at in sorted(range(len(turns)), key=priority):
        share = CONCLUSION_SHARE if at == conclusion else TURN_SHARE
        most = min(max(int(room * share), LEAST_TURN_BYTES), left)
        if _cost(text := turns[at].text) > most:
            text = _shortened(text, about, most) if most >= LEAST_TURN_BYTES else ""
        if text:
            chosen[at] = turns[at]._replace(text=text)
            left -= _cost(text)
    return [chosen[at] for at in sorted(chosen)]


def _worth(messages: Sequence[Message], main_terms: Mapping[int, float]) -> list[float]:
    """Rate each turn by how much of the matter it covers, and by how late it is: the last word stands."""
    covered = [
        hypot(*(main_terms[code] for code in main_terms.keys() & set(each.codes))) for each in messages
    ]
    return [amount * (at + 1) / len(messages) for at, amount in enumerate(covered)]


def _shortened(text: str, about: str, most: int) -> str:
    """Cut a turn to cost at most `most`: first its blocks of code, and then all but its best sentences."""
    prose = " ".join((re.sub(_CODE_BLOCK, f"{CUT} ", text) if "```" in text else text).split())
    if prose.strip(f"{CUT} ") == "":
        prose = " ".join(text.split())
    if _cost(prose) <= most:
        return prose
    part = best_passage(prose, about, most - _cost(2 * f"{CUT} "))
    return f"{'' if prose.startswith(part) else f'{CUT} '}{part}{'' if prose.endswith(part) else f' {CUT}'}"


def _exchanges(messages: Sequence[Message]) -> list[list[Message]]:
    exchanges: list[list[Message]] = []
    for message in messages:
        if message.turn.role == PERSON or not exchanges:
            exchanges.append([])
        exchanges[-1].append(message)
    return exchanges


def _cost(text: str) -> int:
    """Return the bytes of a printed turn, in which a line break is ` ↵ `."""
    return LABEL_BYTES + len(text.encode()) + 4 * text.count("\n")
