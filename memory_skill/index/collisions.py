"""Which entries of a read-only root lose to a nearer store."""

import json
from collections.abc import Callable, Sequence

from memory_skill.index.index import Index
from memory_skill.index.rows import unpack
from memory_skill.model import PROJECT, ROOT

NOTE = "note"  # in the `meta` of a root's entry: the name of the note that it stands for

_AMONG = "IN (SELECT value FROM json_each(?))"


def outranked(root: Index, nearer: Sequence[Index], is_here: Callable[[Sequence[str]], bool]) -> list[str]:
    """Return the ids of those whose id, text or note name a nearer store has too, dead or alive.

    So a note that was imported shows once, and does not come back when its copy is corrected.
    """
    rows = root.db.execute("SELECT id, base_id, twin FROM lines WHERE id IS NOT NULL").fetchall()
    bases, twins = (json.dumps([row[column] for row in rows]) for column in (1, 2))
    taken: set[str | int] = set()
    names: set[str] = set()
    for index in nearer:
        if not index.state:
            continue
        taken.update(
            id for (id,) in index.db.execute(f"SELECT id FROM lines WHERE base_id {_AMONG}", [bases])
        )
        for twin, keys in index.db.execute(
            f"SELECT twin, project_keys FROM lines WHERE twin {_AMONG}", [twins]
        ):
            if not keys or index.store.scope == PROJECT or is_here(keys.split(",")):
                taken.add(twin)
        if index.store.scope == ROOT:
            names.update(_note_names(index).values())
    lost = [id for id, name in _note_names(root).items() if name in names] if names else []
    return lost + [id for id, _, twin in rows if id in taken or twin in taken]


def _note_names(index: Index) -> dict[str, str]:
    rows = index.db.execute("SELECT id, data FROM lines WHERE id IS NOT NULL AND topic IS NOT NULL")
    return {id: name.casefold() for id, data in rows if (name := unpack(data).meta.get(NOTE))}
