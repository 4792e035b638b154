"""Questions about what forgetting and promoting leave in a store."""

from collections.abc import Collection

from memory_skill.index.index import Index
from memory_skill.index.rows import unpack
from memory_skill.model import FORGOTTEN, PROMOTED_TO, SECTIONS, SUPERSEDED, Entry


def come_back(index: Index) -> list[str]:
    """Return the base ids of forgotten entries whose text stands in some file, as after a merge."""
    hidden = "SELECT 1 FROM lines l WHERE l.base_id = lines.base_id AND l.id IS NULL AND l.section != ?1"
    query = f"SELECT base_id FROM lines WHERE section = ?1 AND id IS NOT NULL AND EXISTS ({hidden})"
    return [base for (base,) in index.db.execute(query, [FORGOTTEN])]


def with_base_id(index: Index, base: str) -> list[Entry]:
    """Return the entry with this id, and those that were copied from it by hand."""
    return _entries(index, "base_id = ?", [base])


def being_promoted(index: Index) -> list[Entry]:
    """Return the personal entries that are kept until their copy in a project is committed."""
    condition = f"section IN ({', '.join('?' * len(SECTIONS))}) AND status = ? AND instr(data, ?)"
    found = _entries(index, condition, [*SECTIONS, SUPERSEDED, PROMOTED_TO.encode()])
    return [entry for entry in found if PROMOTED_TO in entry.meta]


def promoted_to(index: Index, ids: Collection[str]) -> list[Entry]:
    """Return the tombstones of the personal entries that became these project entries."""
    found = _entries(index, "section = ? AND instr(data, ?)", [FORGOTTEN, PROMOTED_TO.encode()])
    return [entry for entry in found if entry.meta.get(PROMOTED_TO) in ids]


def _entries(index: Index, condition: str, values: list[str | bytes]) -> list[Entry]:
    query = f"SELECT coalesce(merged, data) FROM lines WHERE {condition} AND id IS NOT NULL"
    return [unpack(data)._replace(scope=index.store.scope) for (data,) in index.db.execute(query, values)]
