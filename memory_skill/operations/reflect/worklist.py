"""The worklist: the most valuable items that fit in a budget."""

import json
from collections import Counter

from memory_skill.operations.reflect.context import ReflectContext
from memory_skill.operations.reflect.finders import FINDERS
from memory_skill.operations.reflect.items import Candidate
from memory_skill.output.data import to_data
from memory_skill.output.lines import tokens
from memory_skill.results.reflect import WorklistItem

# Each further item of a kind is worth this share of the one before, so that no kind crowds out the rest.
_FADING = 0.9
_TRIES = 20  # items too large for what is left of the budget, before we stop looking for a smaller one


def worklist(stock: ReflectContext, budget: int) -> tuple[list[WorklistItem], int]:
    """The items, and how many were left out. They are measured as JSON, the longer of their two forms."""
    leads = _by_value([lead for finder in FINDERS for lead in finder(stock) if not lead.is_kept])
    items: list[WorklistItem] = []
    for tried, lead in enumerate(leads):
        if tried - len(items) >= _TRIES:
            break
        item = lead.item(stock.workspace.known_secrets)
        item = item if items else _trimmed(item, budget)
        if (cost := _cost(item)) <= budget:
            budget -= cost
            items.append(item)
    return items, len(leads) - len(items)


def _cost(item: WorklistItem) -> int:
    return tokens(json.dumps(to_data(item), ensure_ascii=False))


def _trimmed(item: WorklistItem, budget: int) -> WorklistItem:
    """The best item sheds entries to fit, or it would never get its turn."""
    for part, least in (("dependents", 0), ("evidence", 1), ("entries", 2)):
        while len(shown := getattr(item, part)) > least and _cost(item) > budget:
            item = item._replace(**{part: shown[:-1]})
    return item


def _by_value(leads: list[Candidate]) -> list[Candidate]:
    earlier: Counter[str] = Counter()
    faded = []
    for lead in sorted(leads, key=lambda lead: -lead.value):
        faded.append(lead._replace(value=lead.value * _FADING ** earlier[lead.kind]))
        earlier[lead.kind] += 1
    return sorted(faded, key=lambda lead: -lead.value)
