"""The lines of one store that a search may return, as much of each as scoring needs."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from memory_skill.index.index import Index
from memory_skill.index.view import View
from memory_skill.model import Filter

_COLUMNS = "row, file, position, id, date, session, confidence, twin"


class Line(NamedTuple):
    """What the index knows about an entry without loading it."""

    row: int
    file: str
    position: int
    id: str
    date: str | None
    session: str | None
    confidence: float | None
    repeat_hash: int
    terms: str  # with spaces between: the text's in their order, then the headings' and the tags'
    headings: str  # the terms of its title and of each cue, a line each


class Pool:
    """The lines of one index that pass a filter."""

    def __init__(self, view: View, index: Index, where: Filter) -> None:
        self.index = index
        self._condition, self._values = view.condition(index, where)

    def rows(self) -> set[int]:
        query = f"SELECT json_group_array(row) FROM lines WHERE {self._condition}"
        return set(json.loads(self.index.db.execute(query, self._values).fetchone()[0]))

    def rows_between(self, first: str, last: str) -> list[int]:
        """Return the rows dated within these days, whether they pass the filter or not."""
        found = self.index.db.execute("SELECT row FROM lines WHERE date BETWEEN ? AND ?", (first, last))
        return [row for (row,) in found]

    def by_row(self, rows: Iterable[int]) -> list[Line]:
        return self._lines("lines NOT INDEXED WHERE row IN (SELECT value FROM json_each(?)) AND", list(rows))

    def by_place(self, places: Iterable[tuple[str, int]]) -> list[Line]:
        """Return the lines at these positions of these files."""
        source = """(SELECT json_extract(value, '$[0]') AS f, json_extract(value, '$[1]') AS p
            FROM json_each(?)) CROSS JOIN lines INDEXED BY lines_by_file ON file = f AND position = p WHERE"""
        return self._lines(source, list(places))

    def best(self, scores: Mapping[int, float], limit: int) -> list[Line]:
        """Return the lines of the rows with the highest scores, and of equals the newest."""
        source = """(SELECT CAST(key AS INTEGER) AS found, value AS estimate FROM json_each(?))
            CROSS JOIN lines NOT INDEXED ON row = found WHERE"""
        order = f"ORDER BY estimate DESC, date DESC, position DESC, id LIMIT {limit}"
        return self._lines(source, scores, order)

    def _lines(self, source: str, listed: Any, order: str = "") -> list[Line]:
        """`source` is SQL that reads `listed` as JSON, joins `lines`, and ends where a condition follows."""
        found = self.index.db.execute(
            f"""SELECT {_COLUMNS}, terms, headings
            FROM (SELECT {_COLUMNS} FROM {source} ({self._condition}) {order})
            CROSS JOIN documents USING (row)""",
            [json.dumps(listed), *self._values],
        )
        return list(map(Line._make, found))
