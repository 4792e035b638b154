"""Entries that a new one may repeat, correct or contradict."""

from collections.abc import Iterator

from memory_skill.index.analyser import analyse
from memory_skill.index.terms import ENTITY_PREFIX
from memory_skill.index.view import View
from memory_skill.model import Entry, Filter
from memory_skill.search import candidates, hits, scoring
from memory_skill.search.hits import Scored
from memory_skill.search.query import trimmed, weigh

# Two entries are near-twins when this share of their terms is common (Dice's coefficient),
MIN_OVERLAP = 0.5
# or this share of the shorter one's, as when a correction adds its reason.
MIN_CONTAINED = 0.75
CANDIDATES = 20


def related(view: View, entry: Entry, k: int = 5) -> list[Entry]:
    """Live entries that say nearly the same as this one. "Not" is no term, so its opposite is among them."""
    with view.snapshot():
        found = hits.load(view, hits.ordered(_alike(view, entry, k)), k)
    # A summary that only quotes a near-twin is nothing to correct: it follows its entries.
    return [other for _, other in found if not other.quotes_others]


def _alike(view: View, entry: Entry, k: int) -> Iterator[Scored]:
    text = trimmed(entry.text)
    own = set(analyse(text))
    query = weigh([index.db for index in view.stocked], text, guess=False)
    damp = scoring.damping(query)
    for index in view.stocked:
        pool = candidates.Pool(index.db, *view.condition(index, Filter(here=True)))
        for line in candidates.matching(pool, query, k + CANDIDATES):
            theirs = {term for term in line.terms.split() if not term.startswith(ENTITY_PREFIX)}
            if line.id != entry.id and (likeness := _likeness(own, theirs)):
                yield Scored(likeness, index, scoring.Match(line, query, damp))


def _likeness(one: set[str], other: set[str]) -> float:
    common = len(one & other)
    overlap = common and 2 * common / (len(one) + len(other))
    contained = common > 1 and common >= MIN_CONTAINED * min(len(one), len(other))
    return overlap if overlap >= MIN_OVERLAP or contained else 0.0
