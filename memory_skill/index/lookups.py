"""Questions about one store's lines as they are written, whoever reads them."""

import json
import sqlite3
from collections.abc import Collection

from memory_skill.index.index import Index
from memory_skill.model import FORGOTTEN


def is_empty(index: Index) -> bool:
    """Tell whether the store has no line at all."""
    return index.db.execute("SELECT 1 FROM lines").fetchone() is None


def is_sound(index: Index) -> bool:
    """Tell whether every page of the index can be read."""
    try:
        return bool(index.db.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")
    except sqlite3.DatabaseError:
        return False


def doubled(index: Index) -> list[str]:
    """Return the base ids that stand on more lines than they need."""
    return [base for (base,) in index.db.execute("SELECT base_id FROM lines WHERE id IS NULL")]


def has_hidden_text(index: Index, base: str) -> bool:
    """Tell whether a line with this base id still holds text, though another line stands for its entry."""
    query = "SELECT 1 FROM lines WHERE base_id = ? AND id IS NULL AND section != ?"
    return index.db.execute(query, (base, FORGOTTEN)).fetchone() is not None


def forgotten_ids(index: Index) -> set[str]:
    """Return the ids of the store's tombstones."""
    query = "SELECT id FROM lines WHERE section = ? AND id IS NOT NULL"
    return {id for (id,) in index.db.execute(query, [FORGOTTEN])}


def corrected_elsewhere(index: Index) -> list[str]:
    """Return the ids that the store's entries supersede, and that it does not hold itself."""
    query = "SELECT target FROM links WHERE NOT EXISTS (SELECT 1 FROM lines WHERE base_id = target)"
    return [target for (target,) in index.db.execute(query)] if index.state else []


def holders(index: Index, bases: Collection[str]) -> dict[str, list[str]]:
    """Return each source that has a line with one of these base ids, with the base id of each such line."""
    query = "SELECT file, base_id FROM lines WHERE base_id IN (SELECT value FROM json_each(?))"
    found: dict[str, list[str]] = {}
    for name, base in index.db.execute(query, (json.dumps(list(bases)),)):
        found.setdefault(name, []).append(base)
    return found


def place_of(index: Index, id: str) -> tuple[str, int] | None:
    """Return the source that holds an entry, and its position there, counted from the bottom."""
    query = "SELECT file, position FROM lines WHERE base_id = ? AND id = ?"
    row = index.db.execute(query, (id.partition(".")[0], id)).fetchone()
    return (row[0], row[1]) if row else None
