"""Other forms under which a query's term may be stored: aliases, abbreviations, typos and endings."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from memory_skill.index import terms
from memory_skill.index.analyser import analyse, name_terms, stem
from memory_skill.index.english import ABBREVIATIONS

# How much of a term's weight a variant earns. An exact match always ranks first.
SYNONYM = 0.9
TYPO = 0.8
ENDING = 0.6
# One edit turns most shorter words into another real word.
MIN_TYPO_LENGTH = 5
MAX_TYPO_LENGTH = 24
# A query with more unknown words than this is about something that the store does not hold.
MAX_TYPOS = 2
# "postgres" finds "postgresql", but "port" must not find "portal".
MIN_ROOT_LENGTH = 5
MAX_ENDING_LENGTH = 5

_LETTERS = "abcdefghijklmnopqrstuvwxyz"


class Variant(NamedTuple):
    term: str  # as the query has it
    form: str  # as an entry may have it: one term, or several with spaces between
    strength: float


def same_names(asked: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, str]]:
    """Pairs of a name that the query holds and another name for the same thing, both as terms."""
    text = f" {' '.join(asked)} "
    groups = [[" ".join(name_terms(name)) for name in (main, *others)] for main, others in aliases.items()]
    for group in (*groups, *_abbreviations()):
        for name in group:
            if name and f" {name} " in text:
                yield from ((name, other) for other in group if other and other != name)


def typos(query: str, unknown: Collection[str]) -> Iterator[Variant]:
    """Every word one edit away from a word that no entry holds."""
    words = {word for chunk in query.lower().split() if (word := chunk.strip(".,;:!?()\"'`")).isalpha()}
    suspects = [w for w in words if MIN_TYPO_LENGTH <= len(w) <= MAX_TYPO_LENGTH and w.isascii()]
    suspects = [word for word in suspects if any(term in unknown for term in analyse(word))]
    if len(suspects) <= MAX_TYPOS:
        for word in sorted(suspects):
            term = stem(word)
            yield from (Variant(term, form, TYPO) for form in sorted(set(map(stem, _edits(word)))))


def endings(dbs: Sequence[sqlite3.Connection], asked: Collection[str]) -> Iterator[Variant]:
    """Terms that differ from a query's term by an ending that the stemmer does not know."""
    roots = [term for term in asked if len(term) >= MIN_ROOT_LENGTH and term.isascii() and term.isalpha()]
    for db in dbs:
        yield from (Variant(*pair, ENDING) for pair in terms.completions(db, roots, MAX_ENDING_LENGTH))
    for term in roots:
        shortest = max(MIN_ROOT_LENGTH, len(term) - MAX_ENDING_LENGTH)
        yield from (Variant(term, term[:length], ENDING) for length in range(shortest, len(term)))


@cache
def _abbreviations() -> list[list[str]]:
    return [[" ".join(analyse(name.replace("-", " "))) for name in group] for group in ABBREVIATIONS]


def _edits(word: str) -> Iterator[str]:
    """People rarely mistype a first letter, other than by swapping it with the second."""
    yield word[1] + word[0] + word[2:]
    for at in range(1, len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in _LETTERS:
            yield head + letter + tail
            yield head + letter + tail[1:]
