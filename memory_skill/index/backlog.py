"""The parsed lines of a large file that a hook had no time to index, kept so that the next need not parse it.

There is one such file at most, and none once the index is complete. All of this runs in a transaction.
"""

import marshal
import sqlite3
from collections.abc import Sequence

from memory_skill.markdown.blocks import Block
from memory_skill.markdown.document import Item

Placed = tuple[int, Item]  # an item, and its position from the bottom of its file


def keep(db: sqlite3.Connection, name: str, checksum: int, batches: Sequence[Sequence[Placed]]) -> None:
    """Put these batches of a file's items in the place of whatever was kept."""
    clear(db)
    for batch in batches:
        plain = [(at, item._replace(heading=None)[:], item.heading and item.heading[:]) for at, item in batch]
        db.execute("INSERT INTO backlog VALUES (?, ?, ?)", (name, checksum, marshal.dumps(plain, 4)))


def take(db: sqlite3.Connection, name: str, checksum: int) -> list[Placed]:
    """Remove and return the next batch that was kept of this very content. It is empty if there is none."""
    query = "SELECT rowid, items FROM backlog WHERE file = ? AND checksum = ? ORDER BY rowid LIMIT 1"
    if not (found := db.execute(query, (name, checksum)).fetchone()):
        return []
    db.execute("DELETE FROM backlog WHERE rowid = ?", found[:1])
    try:
        return [
            (at, Item(*fields)._replace(heading=heading and Block(*heading)))
            for at, fields, heading in marshal.loads(found[1])
        ]
    except (ValueError, EOFError, TypeError) as error:
        raise sqlite3.DatabaseError("the index's backlog is damaged") from error


def clear(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM backlog")
