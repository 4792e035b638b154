"""One step from the best hits to the entries that share an entity or a causal tag with them."""

from collections.abc import Iterator, Sequence

from memory_skill.index import terms
from memory_skill.index.analyser import name_terms
from memory_skill.index.index import Index
from memory_skill.model import Entry
from memory_skill.search import candidates, scoring
from memory_skill.search.candidates import Pool
from memory_skill.search.hits import Scored
from memory_skill.search.query import Query, frequencies

SOURCES = 2
# The part of a hit's score that it passes on: enough to fill a spare place, not to push out a fair match.
PASSED_ON = 0.25
# An entity that more entries name than this is a broad subject, not a link between two of them.
MAX_ENTRIES = 12


def linked(
    pools: Sequence[tuple[Index, Pool]], query: Query, best: Sequence[tuple[Scored, Entry]]
) -> Iterator[Scored]:
    damp = scoring.damping(query)
    for source, entry in best[:SOURCES]:
        names = {terms.entity_term(name_terms(name)): name for name in terms.linked_names(entry)}
        for mark, count in sorted(frequencies([pool.db for _, pool in pools], list(names)).items()):
            if not 1 < count <= MAX_ENTRIES:
                continue
            link = f"shares {names[mark]} with {entry.id}"
            for index, pool in pools:
                rows = [key >> terms.LENGTH_BITS for key in terms.holders(pool.db, mark)]
                for line in candidates.by_row(pool, rows):
                    yield Scored(PASSED_ON * source.score, index, scoring.Match(line, query, damp), link=link)
