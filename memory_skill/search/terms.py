"""The term tables in a store's index.

FTS5 only says which rows hold a term. Scoring is ours, from `documents` and `vocabulary`: FTS5's own
BM25 cannot pool two stores, and gives no weight to a term that half of a small store holds.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from memory_skill.model import Entry
from memory_skill.search.analyser import TERM_PUNCTUATION, analyse

# Raise this when the same entry would get other terms, so that indexes are rebuilt.
VERSION = 1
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
"""

_KEY = f"(row << {LENGTH_BITS}) | min(length, {MAX_LENGTH})"
_IN_LIST = "IN (SELECT value FROM json_each(?))"


def entity_term(name_terms: Iterable[str]) -> str:
    """The one term that stands for an entity, given the terms of its name."""
    return ENTITY_PREFIX + "".join(name_terms)


def entry_terms(entry: Entry) -> list[str]:
    """The terms of the text, then those that only the tags hold."""
    found = analyse(entry.text)
    tags = (*entry.entities, *entry.files, *entry.evidence, entry.topic or "", entry.kind or "")
    causal = (*entry.causes, *entry.caused_by, *entry.enables, *entry.prevents)
    for term in analyse(" ".join((*tags, *causal, entry.context or ""))):
        if term not in found:
            found.append(term)
    found.extend(entity_term(name) for name in map(analyse, entry.entities) if name)
    return found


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
