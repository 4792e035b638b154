"""Entries that a new one may repeat, correct or contradict."""

from collections import Counter
from collections.abc import Iterator

from memory_skill.index.analyser import analyse
from memory_skill.index.candidates import Pool
from memory_skill.index.statistics import Statistics
from memory_skill.index.terms import ENTITY_PREFIX
from memory_skill.index.view import View
from memory_skill.model import Entry, Filter
from memory_skill.search import candidates, hits, scoring
from memory_skill.search.hits import Scored
from memory_skill.search.query import Query, trimmed

# Two entries are alike when this share of their terms is common (Dice's coefficient),
MIN_OVERLAP = 0.5
# or this share of the shorter one's, as when a correction adds its reason.
MIN_CONTAINED = 0.75
CANDIDATES = 20


def related(view: View, entry: Entry, k: int = 5) -> list[Entry]:
    """Return the live entries that say nearly the same as this one, or its opposite: "not" is no term.

    A summary that only quotes such an entry is left out. It is nothing to correct, as it follows its sources.
    """
    with view.snapshot():
        found = hits.load(view, hits.ordered(_alike(view, entry, k)), k, summaries=False)
    return [other for _, other in found]


def _alike(view: View, entry: Entry, k: int) -> Iterator[Scored]:
    text = trimmed(entry.text)
    own = set(analyse(text))
    query = Query(text, Statistics(view, here=True), guess=False)
    damp = scoring.damping(query)
    for index in view.stocked:
        pool = Pool(view, index, Filter(here=True))
        for line in candidates.matching(pool, query, k + CANDIDATES):
            said = Counter(line.terms.split()) - Counter(line.headings.split())
            theirs = {term for term in said if not term.startswith(ENTITY_PREFIX)}
            if line.id != entry.id and (likeness := _likeness(own, theirs)):
                yield Scored(likeness, index, scoring.Match(line, query, damp))


def _likeness(one: set[str], other: set[str]) -> float:
    common = len(one & other)
    overlap = common and 2 * common / (len(one) + len(other))
    contained = common > 1 and common >= MIN_CONTAINED * min(len(one), len(other))
    return overlap if overlap >= MIN_OVERLAP or contained else 0.0
