"""Entries' vectors, kept in each store's index, and their similarity to a query."""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from memory_skill.index.index import Index
from memory_skill.index.rows import unpack
from memory_skill.search import encoder, models
from memory_skill.search.encoder import Encoder, Vectors
from memory_skill.search.query import sentences
from memory_skill.search.ranking import Similarities

# Vectors are saved this many at a time, so an interrupted run loses a few seconds of work at most.
SAVED_TOGETHER = 256
# Texts of like length share a run of the model, which pads them all to the longest.
ENCODED_TOGETHER = 16
COMPARED_TOGETHER = 4_096  # bounds the memory that a search needs
SENTENCE = 0.9  # what a likeness to one sentence of the query is worth
SENTENCES_AT_EACH_END = 6
MIN_SENTENCE_WORDS = 4
STORED_AS = np.dtype("<f2")  # half the bytes of single precision


def similarities(
    indexes: Sequence[Index], folder: Path, query: str, progress: Callable[[int, int], None] | None
) -> Similarities:
    """Embed the entries that have no vector yet, then compare every entry with the query."""
    identity = models.identity(folder)
    model = encoder.load(folder, identity)
    wanted = _query_vectors(model, query)
    missing = {index: models.unembedded(index.db, identity) for index in indexes}
    done, total = 0, sum(map(len, missing.values()))
    found = {index: dict(_stored(index, identity, wanted)) for index in indexes}
    for index, rows in missing.items():
        for start in range(0, len(rows), SAVED_TOGETHER):
            if progress:
                progress(done, total)
            made = list(_encode(index, model, rows[start : start + SAVED_TOGETHER]))
            _save(index, identity, made)
            found[index].update(_compare([(row, vector) for vector, row, _ in made], wanted))
            done += len(made)
    if progress and total:
        progress(total, total)
    return lambda index: found[index] if query.strip() else {}


def _query_vectors(model: Encoder, query: str) -> Vectors:
    """One for the whole, and one for each sentence if there are several: the whole blurs them together."""
    parts = [sentence for sentence in sentences(query) if len(sentence.split()) >= MIN_SENTENCE_WORDS]
    if len(parts) > 2 * SENTENCES_AT_EACH_END:
        del parts[SENTENCES_AT_EACH_END:-SENTENCES_AT_EACH_END]
    whole = model.encode([query])
    return np.vstack([whole, np.float32(SENTENCE) * model.encode(parts)]) if len(parts) > 1 else whole


def _stored(index: Index, identity: str, wanted: Vectors) -> Iterator[tuple[int, float]]:
    stored = index.db.execute("SELECT row, vector FROM vectors NOT INDEXED WHERE model = ?", (identity,))
    while batch := stored.fetchmany(COMPARED_TOGETHER):
        yield from _compare(batch, wanted)


def _compare(batch: Sequence[tuple[int, bytes]], wanted: Vectors) -> Iterator[tuple[int, float]]:
    matrix = np.frombuffer(b"".join([vector for _, vector in batch]), STORED_AS).reshape(-1, wanted.shape[1])
    cosines = (matrix.astype(np.float32) @ wanted.T).max(axis=1).astype(float).round(4)
    return zip([row for row, _ in batch], cosines.tolist(), strict=True)


def _encode(index: Index, model: Encoder, rows: Sequence[int]) -> Iterator[tuple[bytes, int, int]]:
    """A vector, its row and the line's hash, for each of the rows."""
    lines = index.db.execute(
        "SELECT data, row, hash FROM lines WHERE row IN (SELECT value FROM json_each(?))", (json.dumps(rows),)
    )
    texts = sorted(((unpack(data).text, row, hash) for data, row, hash in lines), key=lambda one: len(one[0]))
    for start in range(0, len(texts), ENCODED_TOGETHER):
        batch = texts[start : start + ENCODED_TOGETHER]
        vectors = model.encode([text for text, _, _ in batch]).astype(STORED_AS)
        for vector, (_, row, hash) in zip(vectors, batch, strict=True):
            yield vector.tobytes(), row, hash


def _save(index: Index, identity: str, made: Sequence[tuple[bytes, int, int]]) -> None:
    """An index that is read-only or busy goes without. The hash guards against a line forgotten meanwhile."""
    with contextlib.suppress(sqlite3.OperationalError), index.transaction():
        index.db.executemany(
            "INSERT OR REPLACE INTO vectors SELECT row, ?, ? FROM lines WHERE row = ? AND hash = ?",
            [(identity, *one) for one in made],
        )
