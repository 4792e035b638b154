"""The worklist: the most valuable items that fit in a budget."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Protocol, TypeVar

from memory_skill.operations.reflect.context import ReflectContext
from memory_skill.operations.reflect.finders import FINDERS, rules, untitled
from memory_skill.operations.reflect.items import Candidate
from memory_skill.output.data import to_data
from memory_skill.output.lines import tokens
from memory_skill.results.reflect import WorklistItem

# Each further item of a kind is worth this share of the one before, so that no kind crowds out the rest.
_FADING = 0.9
_TRIES = 20  # items too large for what is left of the budget, before we stop looking for a smaller one


class _Valued(Protocol):
    @property
    def kind(self) -> str: ...
    @property
    def value(self) -> float: ...


V = TypeVar("V", bound=_Valued)


def worklist(context: ReflectContext, budget: int) -> tuple[list[WorklistItem], int]:
    """Return the items, and how many were left out. Titles and cues get only what the rest leaves over."""
    found = [each for finder in FINDERS for each in finder(context) if not each.is_kept]
    # An entry that a verdict may end is not offered for a retag too, which would fail the plan.
    busy = {entry.id for each in found for entry in each.entries}
    found = by_value([*found, *(each for each in rules(context, busy) if not each.is_kept)])
    spare = sorted((each for each in untitled(context, busy) if not each.is_kept), key=lambda c: -c.value)
    items: list[WorklistItem] = []
    budget = _fill(items, found, budget, context)
    budget = _make_whole(items, found, budget, context)
    if len(items) == len(found):
        _fill(items, spare, budget, context)
    return items, len(found) + len(spare) - len(items)


def by_value(found: Iterable[V]) -> list[V]:
    """Return the most valuable first, with each further one of a kind worth less."""
    earlier: Counter[str] = Counter()

    def faded(each: V) -> float:
        earlier[each.kind] += 1
        return -each.value * _FADING ** earlier[each.kind]

    return sorted(sorted(found, key=lambda each: -each.value), key=faded)


def _fill(items: list[WorklistItem], found: list[Candidate], budget: int, context: ReflectContext) -> int:
    """Add to `items` those that fit in the budget, and return what is left of it."""
    misses = 0
    for candidate in found:
        item = candidate.item(context.workspace.known_secrets)
        item = item if items else _trimmed(item, budget)
        if (cost := _cost(item)) <= budget:
            budget -= cost
            items.append(item)
        elif (misses := misses + 1) == _TRIES:
            break
    return budget


def _make_whole(
    items: list[WorklistItem], found: list[Candidate], budget: int, context: ReflectContext
) -> int:
    """Spend budget on the whole texts of entries that a verdict may replace, and return what is left."""
    places = {item.key: place for place, item in enumerate(items)}
    for candidate in found:
        if len(candidate.entries) > 1 and (place := places.get(candidate.key)) is not None:
            whole = candidate.item(context.workspace.known_secrets, whole=True)
            if (more := _cost(whole) - _cost(items[place])) <= budget:
                items[place] = whole
                budget -= more
    return budget


def _cost(item: WorklistItem) -> int:
    """Return an item's tokens as JSON, the longer of its two forms."""
    return tokens(json.dumps(to_data(item), ensure_ascii=False))


def _trimmed(item: WorklistItem, budget: int) -> WorklistItem:
    """Shed entries from the best item until it fits, or it would never get its turn."""
    for part, least in (("dependents", 0), ("evidence", 1), ("entries", 2)):
        while len(shown := getattr(item, part)) > least and _cost(item) > budget:
            item = item._replace(**{part: shown[:-1]})
    return item
