"""The queries that read OpenCode's database. It holds credentials too, so only three tables are read."""

import contextlib
import errno
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_BUSY_SECONDS = 0.2  # it is in WAL mode, where a reader waits only for recovery

_SESSIONS = """
SELECT listed.id, messages, message.data, (SELECT total(length(data)) FROM part WHERE message_id = message.id)
FROM (
    SELECT session.id, count(*) AS messages, max(message.rowid) AS last
    FROM session JOIN message ON session_id = session.id
    WHERE ifnull(parent_id, '') = '' AND {} GROUP BY session.id
) AS listed JOIN message ON message.rowid = last
"""
# A fork has no link to its parent, but the messages that it copied keep their times.
_COPIED = """
SELECT count(*), max(message.time_created) FROM session JOIN message ON session_id = session.id
WHERE session.id = ? AND message.time_created < session.time_created
"""
_ORIGINAL = """
SELECT id FROM session WHERE time_created <= ?1
AND EXISTS (SELECT 1 FROM message WHERE session_id = session.id AND time_created = ?1)
"""


class Session(NamedTuple):
    """A chat, with what shows that it has changed."""

    id: str
    messages: int
    last_message: str  # as JSON
    last_size: float  # of that message's parts


def sessions(path: Path, id: str = "") -> list[Session]:
    """Return the sessions that are not a subagent's, or only the one with this id."""
    with _reading(path) as db:
        rows = db.execute(_SESSIONS.format("session.id = ?" if id else "? = ''"), (id,))
        return [Session(str(id), count, _text(data), size) for id, count, data, size in rows]


def folder_of(path: Path, id: str) -> str:
    """Return the folder in which a session was started."""
    with _reading(path) as db:
        row = db.execute("SELECT directory FROM session WHERE id = ?", (id,)).fetchone()
    return _text(row[0]) if row else ""


def copied_from(path: Path, id: str) -> tuple[str, int] | None:
    """Return the session that this one was forked from, and how many messages it copied."""
    with contextlib.suppress(OSError), _reading(path) as db:
        copied, time = db.execute(_COPIED, (id,)).fetchone()
        if copied and (original := db.execute(_ORIGINAL, (time,)).fetchone()):
            return original[0], copied
    return None


def messages(path: Path, id: str, skipped: int) -> Iterator[tuple[str, list[str]]]:
    """Yield each message of a session after the first few, with its parts, all as JSON."""
    with _reading(path) as db:
        listed = "SELECT id FROM message WHERE session_id = ? ORDER BY rowid LIMIT -1 OFFSET ?"
        for message in db.execute(listed, (id, skipped)).fetchall():
            parts = db.execute(
                "SELECT data FROM part WHERE message_id = ? ORDER BY rowid", message
            ).fetchall()
            for (data,) in db.execute("SELECT data FROM message WHERE id = ?", message).fetchall():
                yield _text(data), [_text(part) for (part,) in parts]


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the file read-only. A fault in it is an `OSError`, as in any other host's transcript."""
    try:
        with contextlib.closing(_connect(path)) as db:
            db.text_factory = _text
            yield db
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error), str(path)) from error


def _connect(path: Path) -> sqlite3.Connection:
    """Connect. In a read-only folder, as in a sandbox, a closed file opens only as immutable."""
    address = path.absolute().as_uri()
    db = sqlite3.connect(f"{address}?mode=ro", _BUSY_SECONDS, uri=True)
    try:
        db.execute("PRAGMA schema_version")
    except sqlite3.OperationalError:
        db.close()
        if Path(f"{path}-wal").exists():  # which an immutable file is read without
            raise
        return sqlite3.connect(f"{address}?immutable=1", uri=True)
    return db
