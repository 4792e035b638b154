"""Reading a whole store a page at a time."""

from collections.abc import Iterator

from memory_skill.index.index import Index
from memory_skill.index.view import View
from memory_skill.model import Entry, Filter

_PAGE = 500  # entries: at most 16 MB of text, and few enough queries
_OLDEST = "date, file GLOB '*/*', file = 'experiences.md', file, position"  # the reverse of a list's order


def pages(index: Index, where: Filter) -> Iterator[list[Entry]]:
    """Yield one store's entries, oldest first, as they stood at the first page."""
    view = View([index])
    with view.snapshot():
        condition, values = view.condition(index, where)
        query = f"SELECT row FROM lines WHERE {condition} ORDER BY {_OLDEST}"
        rows = [row for (row,) in index.db.execute(query, values)]
        for start in range(0, len(rows), _PAGE):
            loaded = view.load(index, rows[start : start + _PAGE])
            yield [loaded[row] for row in rows[start : start + _PAGE]]
