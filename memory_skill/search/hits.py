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
SUMMARY_OF_SOURCE = 0.9  # the most that an extractive summary scores, against an entry that it quotes


class Scored(NamedTuple):
    score: float
    source: Index
    match: Match
    similarity: float | None = None  # of its meaning to the query's, when a model was used
    link: str = ""  # what it shares with a better hit, when that is why it was found


Loaded = tuple[Scored, Entry]


def ordered(scored: Iterable[Scored]) -> list[Scored]:
    """Return the lines best first, and each once."""
    best: dict[tuple[Index, int], Scored] = {}
    for item in sorted(scored, key=_order, reverse=True):
        best.setdefault((item.source, item.match.line.row), item)
    return list(best.values())


def load(view: View, scored: list[Scored], k: int, *, summaries: bool = True) -> list[Loaded]:
    """Load the best `k` of an ordered list. Without `summaries`, extractive summaries are passed over.

    Only a loaded entry shows its marks and its sources, so more than `k` may be read.
    """
    loaded: list[Loaded] = []
    start, size = 0, k
    while start < len(scored) and not (len(loaded) >= k and loaded[k - 1][0].score > scored[start].score):
        loaded = _without_copies([*loaded, *_penalised(view, scored[start : start + size])])
        if summaries:
            loaded = _behind_their_sources(loaded, scored)
        else:
            loaded = [(item, entry) for item, entry in loaded if not entry.quotes_others]
        loaded.sort(key=lambda pair: _order(pair[0]), reverse=True)
        start, size = start + size, 2 * size
    return loaded[:k]


def penalties(entry: Entry) -> dict[str, float]:
    """Return the factor for each of the entry's marks that has one."""
    marks = entry.marks if entry.live else (*entry.marks, DEAD)
    return {mark: PENALTIES[mark] for mark in marks if mark in PENALTIES}


def _order(item: Scored) -> tuple[float, str, int, str]:
    """Return the sort key: the score, rounded to hide the order of summing, and then the newer entry."""
    line = item.match.line
    return round(item.score, 9), line.date or "", line.position, line.id


def _penalised(view: View, batch: list[Scored]) -> Iterator[Loaded]:
    for index in view.stocked:
        items = {item.match.line.row: item for item in batch if item.source is index}
        for row, entry in view.load(index, items).items():
            yield items[row]._replace(score=items[row].score * prod(penalties(entry).values())), entry


def _behind_their_sources(loaded: list[Loaded], scored: list[Scored]) -> list[Loaded]:
    """Lower each extractive summary below all of its sources that match. It has their words, and more."""
    if not any(entry.quotes_others for _, entry in loaded):
        return loaded
    scores = {item.match.line.id: item.score for item in (*scored, *(item for item, _ in loaded))}
    lowered = []
    for item, entry in loaded:
        sources = entry.derived_from if entry.quotes_others else ()
        limits = [SUMMARY_OF_SOURCE * scores[id] for id in sources if id in scores]
        lowered.append((item._replace(score=min([item.score, *limits])), entry))
    return lowered


def _without_copies(loaded: list[Loaded]) -> list[Loaded]:
    """Drop the live entries that repeat one of the project's."""
    shared = {item.match.line.repeat_hash for item, entry in loaded if entry.live and entry.scope == PROJECT}
    return [
        (item, entry)
        for item, entry in loaded
        if not (entry.live and entry.scope != PROJECT and item.match.line.repeat_hash in shared)
    ]
