"""Scored lines: their order, and loading the best of them as entries."""

from collections.abc import Iterable, Iterator
from math import prod
from typing import NamedTuple

from memory_skill.index.index import Index
from memory_skill.index.view import OTHER_PROJECT, View
from memory_skill.model import PROJECT, Entry
from memory_skill.search.scoring import Match

DEAD = "no longer live"
# What an entry's score is multiplied by when it has this mark.
PENALTIES = {OTHER_PROJECT: 0.6, "stale": 0.7, DEAD: 0.8}


class Scored(NamedTuple):
    score: float
    source: Index
    match: Match
    similarity: float | None = None  # of its meaning to the query's, when a model was used
    link: str = ""  # what it shares with a better hit, when that is why it was found


def ordered(scored: Iterable[Scored]) -> list[Scored]:
    """Best first, and each line once."""
    best: dict[tuple[Index, int], Scored] = {}
    for item in sorted(scored, key=_order, reverse=True):
        best.setdefault((item.source, item.match.line.row), item)
    return list(best.values())


def load(view: View, scored: list[Scored], k: int) -> list[tuple[Scored, Entry]]:
    """The best `k` of an ordered list. Only a loaded entry shows its marks, so more than `k` may be read."""
    loaded: list[tuple[Scored, Entry]] = []
    start, size = 0, k
    while start < len(scored) and not (len(loaded) >= k and loaded[k - 1][0].score > scored[start].score):
        loaded = _without_copies([*loaded, *_penalised(view, scored[start : start + size])])
        loaded.sort(key=lambda pair: _order(pair[0]), reverse=True)
        start, size = start + size, 2 * size
    return loaded[:k]


def penalties(entry: Entry) -> dict[str, float]:
    marks = entry.marks if entry.live else (*entry.marks, DEAD)
    return {mark: PENALTIES[mark] for mark in marks if mark in PENALTIES}


def _order(item: Scored) -> tuple[float, str, int, str]:
    """Of two equal scores, the newer entry's is the better. Rounding hides the order of summing."""
    line = item.match.line
    return round(item.score, 9), line.date or "", line.position, line.id


def _penalised(view: View, batch: list[Scored]) -> Iterator[tuple[Scored, Entry]]:
    for index in view.indexes:
        items = {item.match.line.row: item for item in batch if item.source is index}
        for row, entry in view.load(index, items).items():
            yield items[row]._replace(score=items[row].score * prod(penalties(entry).values())), entry


def _without_copies(loaded: list[tuple[Scored, Entry]]) -> list[tuple[Scored, Entry]]:
    shared = {item.match.line.twin for item, entry in loaded if entry.live and entry.scope == PROJECT}
    return [
        (item, entry)
        for item, entry in loaded
        if not (entry.live and entry.scope != PROJECT and item.match.line.twin in shared)
    ]
