"""The table that links the forms of a word in a language other than English, by their common stem."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable

from memory_skill.model import Entry

SCHEMA = """
CREATE TABLE inflections(
    language TEXT, root TEXT, term TEXT, documents INTEGER NOT NULL, PRIMARY KEY (language, root, term)
) WITHOUT ROWID;
"""

# No text in ASCII is in one of these.
OTHER_SCRIPTS = frozenset("ar bg el fa he hi hy ja ko ru ta th uk zh".split())  # noqa: SIM905

_LANGUAGES = """
WITH RECURSIVE known(language) AS (
    SELECT min(language) FROM inflections UNION ALL
    SELECT (SELECT min(language) FROM inflections WHERE language > known.language) FROM known
    WHERE language IS NOT NULL
)
SELECT language FROM known WHERE language IS NOT NULL
"""


def count(db: sqlite3.Connection, entries: Iterable[Entry], sign: int) -> None:
    """Count these entries' words in, or with a `sign` of -1 out, inside the caller's transaction."""
    from memory_skill.index.languages import detect, plain_words, roots

    counts: Counter[tuple[str, str, str]] = Counter()
    for entry in entries:
        text = "\n".join((entry.text, entry.title or "", *entry.when))
        if language := detect(text):
            # A language with no stemmer has only the empty row, which says that the store uses it.
            counts.update((language, *pair) for pair in {("", ""), *roots(language, plain_words(text))})
    db.executemany(
        "INSERT INTO inflections VALUES (?, ?, ?, ?)"
        " ON CONFLICT (language, root, term) DO UPDATE SET documents = documents + excluded.documents",
        [(*key, sign * counts[key]) for key in sorted(counts)],
    )
    if sign < 0:
        db.execute(
            "DELETE FROM inflections"
            " WHERE documents <= 0 OR (term != '' AND term NOT IN (SELECT term FROM vocabulary))"
        )


def languages(db: sqlite3.Connection) -> list[str]:
    """Return the codes of the languages, other than English, that the store has entries in."""
    return [language for (language,) in db.execute(_LANGUAGES)]


def forms(db: sqlite3.Connection, language: str, roots: Iterable[str]) -> list[tuple[str, str]]:
    """Return pairs of one of these stems and a term that has it."""
    return db.execute(
        "SELECT root, term FROM inflections WHERE language = ? AND root IN (SELECT value FROM json_each(?))",
        (language, json.dumps(list(roots), ensure_ascii=False)),
    ).fetchall()
