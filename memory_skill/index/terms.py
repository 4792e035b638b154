"""The term tables in a store's index.

FTS5 only says which rows hold a term. Scoring is ours, from `documents` and `vocabulary`: FTS5's own
BM25 cannot pool two stores, and gives no weight to a term that half of a small store holds.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

from memory_skill.index.analyser import TERM_PUNCTUATION, analyse, name_terms
from memory_skill.model import Entry

# Raise this when the same entry would get other terms, so that indexes are rebuilt.
VERSION = 5
ENTITY_PREFIX = "@"
# A posting's key is its row followed by this many bits of the entry's length, so that a first ranking
# can allow for length without visiting each row.
LENGTH_BITS = 8
MAX_LENGTH = (1 << LENGTH_BITS) - 1

SCHEMA = f"""
CREATE TABLE documents(row INTEGER PRIMARY KEY, length INTEGER NOT NULL, terms TEXT NOT NULL);
CREATE TABLE vocabulary(term TEXT PRIMARY KEY, documents INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE totals(documents INTEGER NOT NULL, length INTEGER NOT NULL);
INSERT INTO totals VALUES (0, 0);
CREATE VIRTUAL TABLE postings USING fts5(
    terms, content='', detail=none, columnsize=0,
    tokenize="ascii tokenchars '{TERM_PUNCTUATION}{ENTITY_PREFIX}'"
);
CREATE TABLE vectors(row INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL);
CREATE INDEX vectors_by_model ON vectors (model);
"""

_KEY = f"(row << {LENGTH_BITS}) | min(length, {MAX_LENGTH})"
_IN_LIST = "IN (SELECT value FROM json_each(?))"


def entity_term(name: Iterable[str]) -> str:
    """The one term that stands for an entity, given the terms of its name."""
    return ENTITY_PREFIX + "".join(name)


def linked_names(entry: Entry) -> tuple[str, ...]:
    """What an entry is about: its entities, and the other ends of its causal tags."""
    return (*entry.entities, *entry.causes, *entry.caused_by, *entry.enables, *entry.prevents)


def entry_terms(entry: Entry) -> list[str]:
    """The terms of the text, then those that only the tags hold, then the marks."""
    found = analyse(entry.text)
    names = linked_names(entry)
    tags = (*names, *entry.files, *entry.evidence, entry.topic or "", entry.kind or "", entry.context or "")
    words, marks = _tag_terms(tags, names)
    found += [term for term in words if term not in found]
    found += marks
    return found


@lru_cache(maxsize=4_096)
def _tag_terms(tags: tuple[str, ...], names: tuple[str, ...]) -> tuple[list[str], list[str]]:
    words = list(dict.fromkeys(analyse(" ".join(tags))))
    return words, [entity_term(name) for name in map(name_terms, names) if name]


def add(db: sqlite3.Connection, rows: Sequence[tuple[int, Entry]]) -> None:
    """Index these lines, inside the caller's transaction."""
    documents = [(row, entry_terms(entry)) for row, entry in rows]
    db.executemany(
        "INSERT INTO documents VALUES (?, ?, ?)",
        [(row, len(found), " ".join(found)) for row, found in documents],
    )
    db.execute(
        f"INSERT INTO postings(rowid, terms) SELECT {_KEY}, terms FROM documents WHERE row {_IN_LIST}",
        (json.dumps([row for row, _ in rows]),),
    )
    _count(db, [found for _, found in documents], 1)


def remove(db: sqlite3.Connection, rows: Sequence[tuple[int, Entry]]) -> None:
    """Take these lines out, inside the caller's transaction."""
    listed = (json.dumps([row for row, _ in rows]),)
    stored = db.execute(f"SELECT {_KEY}, terms FROM documents WHERE row {_IN_LIST}", listed).fetchall()
    db.executemany("INSERT INTO postings(postings, rowid, terms) VALUES ('delete', ?, ?)", stored)
    db.execute(f"DELETE FROM documents WHERE row {_IN_LIST}", listed)
    db.execute(f"DELETE FROM vectors WHERE row {_IN_LIST}", listed)
    documents = [text.split() for _, text in stored]
    _count(db, documents, -1)
    db.execute(
        f"DELETE FROM vocabulary WHERE documents <= 0 AND term {_IN_LIST}",
        (json.dumps(list(set(chain.from_iterable(documents))), ensure_ascii=False),),
    )


def purge(db: sqlite3.Connection) -> None:
    """Write the postings afresh. FTS5 records a deletion by storing the deleted terms once more."""
    db.execute("INSERT INTO postings(postings) VALUES ('delete-all')")
    db.execute(f"INSERT INTO postings(rowid, terms) SELECT {_KEY}, terms FROM documents")


def frequencies(db: sqlite3.Connection, wanted: Iterable[str]) -> dict[str, int]:
    """How many lines hold each term. A term that none holds is left out."""
    listed = json.dumps(list(wanted), ensure_ascii=False)
    return dict(db.execute(f"SELECT term, documents FROM vocabulary WHERE term {_IN_LIST}", (listed,)))


def completions(db: sqlite3.Connection, beginnings: Iterable[str], extra: int) -> list[tuple[str, str]]:
    """Pairs of a beginning and a term that continues it by at most `extra` letters."""
    return db.execute(
        "SELECT value, term FROM json_each(?) CROSS JOIN vocabulary"
        " ON term BETWEEN value || 'a' AND value || '{' WHERE length(term) <= length(value) + ?",
        (json.dumps(list(beginnings)), extra),
    ).fetchall()


def entity_starts(db: sqlite3.Connection, wanted: Iterable[str]) -> list[str]:
    """Those of the terms with which some entity's name may begin."""
    found = db.execute(
        "SELECT value FROM json_each(?1) WHERE EXISTS"
        " (SELECT 1 FROM vocabulary WHERE term BETWEEN ?2 || value AND ?2 || value || char(0x10FFFF))",
        (json.dumps(list(wanted), ensure_ascii=False), ENTITY_PREFIX),
    )
    return [term for (term,) in found]


def holders(db: sqlite3.Connection, form: str) -> list[int]:
    """The posting keys of the lines that hold every term of `form`, which are separated by spaces."""
    match = " ".join(f'"{term}"' for term in form.split())
    (keys,) = db.execute("SELECT group_concat(rowid) FROM postings(?)", (match,)).fetchone()
    return list(json.loads(f"[{keys}]")) if keys else []


def totals(db: sqlite3.Connection) -> tuple[int, int]:
    """The number of lines, and of terms in them."""
    documents, length = db.execute("SELECT documents, length FROM totals").fetchone()
    return documents, length


def _count(db: sqlite3.Connection, documents: list[list[str]], sign: int) -> None:
    counts = Counter(chain.from_iterable(map(set, documents)))
    db.executemany(
        "INSERT INTO vocabulary VALUES (?, ?)"
        " ON CONFLICT (term) DO UPDATE SET documents = documents + excluded.documents",
        [(term, sign * counts[term]) for term in sorted(counts)],
    )
    db.execute(
        "UPDATE totals SET documents = documents + ?, length = length + ?",
        (sign * len(documents), sign * sum(map(len, documents))),
    )
