"""The table of entries' vectors. `model` names the model that made them: no other's can be compared."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator, Sequence

from memory_skill.index.index import Index
from memory_skill.index.rows import unpack
from memory_skill.model import FORGOTTEN, Entry


def missing(index: Index, model: str) -> list[int]:
    """Return the rows that have no vectors from this model."""
    found = index.db.execute(
        "SELECT row FROM lines WHERE status != ? AND row NOT IN (SELECT row FROM vectors WHERE model = ?)",
        (FORGOTTEN, model),
    )
    return [row for (row,) in found]


def entries(index: Index, rows: Sequence[int]) -> list[tuple[int, int, Entry]]:
    """Return each of the rows with its line's hash and its entry."""
    query = "SELECT row, hash, data FROM lines WHERE row IN (SELECT value FROM json_each(?))"
    return [(row, hash, unpack(data)) for row, hash, data in index.db.execute(query, (json.dumps(rows),))]


def stored(index: Index, model: str, together: int) -> Iterator[list[tuple[int, bytes]]]:
    """Yield the rows and their vectors, so many at a time."""
    found = index.db.execute("SELECT row, vector FROM vectors NOT INDEXED WHERE model = ?", (model,))
    while batch := found.fetchmany(together):
        yield batch


def save(index: Index, model: str, made: Sequence[tuple[int, int, bytes]]) -> None:
    """Store each row's vectors, if its line still has the hash: it may have been forgotten meanwhile.

    An index that is read-only or busy goes without.
    """
    with contextlib.suppress(sqlite3.OperationalError), index.transaction():
        index.db.executemany(
            "INSERT OR REPLACE INTO vectors SELECT row, ?, ? FROM lines WHERE row = ? AND hash = ?",
            [(model, vectors, row, hash) for row, hash, vectors in made],
        )
