"""Disputes: two people corrected one entry, each unaware of the other. Both corrections stay live.

Nothing is stored. A dispute lasts while two live entries descend from one, so correcting just one side
does not end it; one entry that supersedes both does, and so does retracting a side.
"""

from memory_skill.index.index import Index
from memory_skill.index.quotes import QUOTED
from memory_skill.index.rows import unpack
from memory_skill.model import Entry

_FORKS = "SELECT target FROM links GROUP BY target HAVING count(*) > 1"


_HEADS = """
WITH RECURSIVE later(base_id) AS (
    VALUES (?)
    UNION SELECT lines.base_id FROM later JOIN links ON target = later.base_id JOIN lines USING (row)
)
SELECT id, twin, coalesce(merged, data) FROM later CROSS JOIN lines USING (base_id)
WHERE id = base_id AND status = 'live' AND id NOT IN (SELECT target FROM links) ORDER BY id
"""


class Forks:
    """The disputes in one index, as of its last refresh."""

    def __init__(self, index: Index) -> None:
        self.state = index.state
        self.disputes: dict[tuple[str, ...], str] = {}  # the rivals' ids: what they corrected
        for (corrected,) in index.db.execute(_FORKS).fetchall():
            found = index.db.execute(_HEADS, (corrected,))
            heads = {id: twin for id, twin, data in found if not is_generated(unpack(data))}
            if len(set(heads.values())) > 1:  # two that say the same do not disagree
                self.disputes.setdefault(tuple(heads), corrected)
        self.rivals = {id for ids in self.disputes for id in ids}


def is_generated(entry: Entry) -> bool:
    """Tell whether reflect wrote this summary from quotes. It is nobody's opinion, so in no dispute."""
    return entry.quotes_others and QUOTED in entry.meta and not entry.author
