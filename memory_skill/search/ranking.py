"""Which entries answer a query, best first."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from math import log, sqrt
from typing import Any

from memory_skill.model import Entry, Filter, Hit
from memory_skill.search import terms
from memory_skill.search.analyser import analyse

FLOOR = 0.5


def search(
    view: Any,
    query: str,
    *,
    where: Filter,
    k: int,
    today: str,
    aliases: Mapping[str, Sequence[str]] = {},
    floor: bool = False,
    explain: bool = False,
) -> list[Hit]:
    """The best `k` entries. With `floor`, only those relevant enough to show unasked."""
    counts = Counter(analyse(query[:20_000]))
    size = sum(terms.totals(index.db)[0] for index in view.indexes)
    held: Counter[str] = Counter()
    for index in view.indexes:
        held.update(terms.frequencies(index.db, counts))
    weights = {term: sqrt(n) * log((size + 2) / (held[term] + 0.5)) for term, n in counts.items()}
    norm = sqrt(sum(weight**2 for weight in weights.values()))
    listed = json.dumps({term: weights[term] for term in held}, ensure_ascii=False)
    hits: list[Hit] = []
    for index in view.indexes:
        condition, values = view.condition(index, where)
        scores = dict(
            index.db.execute(
                f"""SELECT row, score FROM (
                    SELECT postings.rowid >> {terms.LENGTH_BITS} AS found, sum(value) AS score
                    FROM json_each(?) CROSS JOIN postings ON postings MATCH '"' || key || '"' GROUP BY 1
                ) CROSS JOIN lines ON row = found WHERE {condition} ORDER BY score DESC, id LIMIT ?""",
                (listed, *values, k),
            )
        )
        hits += [Hit(entry, scores[row] / norm) for row, entry in view.load(index, scores).items()]
    hits.sort(key=lambda hit: (-hit.score, hit.entry.id))
    return [hit for hit in hits if not floor or hit.score >= FLOOR][:k]


def related(view: Any, entry: Entry, k: int = 5) -> list[Entry]:
    """Live entries that say nearly the same as this one, or its opposite."""
    own = set(analyse(entry.text))
    hits = search(view, entry.text, where=Filter(here=True), k=k + 1, today="")
    others = [(hit.entry, set(analyse(hit.entry.text))) for hit in hits if hit.entry.id != entry.id]
    return [other for other, theirs in others if len(own & theirs) >= len(own | theirs) / 3][:k]
