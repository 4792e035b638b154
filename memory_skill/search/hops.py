"""One step from the best hits to the entries that share an entity or a causal tag with them."""

from collections.abc import Iterator, Sequence

from memory_skill.index import terms
from memory_skill.index.analyser import name_terms
from memory_skill.index.candidates import Pool
from memory_skill.search import scoring
from memory_skill.search.hits import Loaded, Scored
from memory_skill.search.query import Query

SOURCES = 2
# The part of a hit's score that it passes on: enough to fill a spare place, not to push out a fair match.
PASSED_ON = 0.25
# An entity that more entries name than this is a broad subject, not a link between two of them.
MAX_ENTRIES = 12


def linked(pools: Sequence[Pool], query: Query, best: Sequence[Loaded]) -> Iterator[Scored]:
    """Yield the lines that name what one of the best hits names, each with a part of that hit's score."""
    damp = scoring.damping(query)
    for source, entry in best[:SOURCES]:
        names = {terms.entity_term(name_terms(name)): name for name in terms.linked_names(entry)}
        for term, count in sorted(query.statistics.frequencies(list(names)).items()):
            if not 1 < count <= MAX_ENTRIES:
                continue
            link = f"shares {names[term]} with {entry.id}"
            for pool in pools:
                rows = [key >> terms.LENGTH_BITS for key in terms.holders(pool.index.db, term)]
                for line in pool.by_row(rows):
                    match = scoring.Match(line, query, damp)
                    yield Scored(PASSED_ON * source.score, pool.index, match, link=link)
