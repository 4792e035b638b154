"""Adding entries to a large file while parsing only its head, and the two bullets that they go between."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from memory_skill.markdown import protect
from memory_skill.markdown.document import Document, Item
from memory_skill.markdown.edit import Edit, date_of
from memory_skill.model import Entry
from memory_skill.store import files
from memory_skill.store.store import Store
from memory_skill.text import Encoding

HEAD_BYTES = protect.SMALL_FILE  # a new entry nearly always goes on top

# Until a line that is not a bullet, indented or empty, each dash in the first column opens another entry.
_END_OF_RUN = rb"\n(?!- [^\s-]|  |\r?\n)"


class Hunk(NamedTuple):
    """Items that have taken the place of some number of others."""

    above: Item | None  # the one just above them, unless they are on top
    removed: int
    items: list[Item]


class Spliced(NamedTuple):
    """What has changed in a file, from the top down, so that the index need not read it again."""

    source: str
    before: bytes
    after: bytes
    hunks: list[Hunk]


def splice(store: Store, source: str, entries: Sequence[Entry]) -> Spliced | None:
    """Save the entries if they all go in one place of a large file. Else return None, and change nothing."""
    path = store.path(source)
    data = files.read_bytes(path) or b""
    if not (found := parsed_head(store, source, data)):
        return None
    cut, head = found
    encoding, excerpt = Encoding.of(data), head
    date, start, end = max(entry.date or "9" for entry in entries), cut, cut
    if all(date_of(item) > date for item in head.items):
        start, end = _neighbours(store, source, data, cut, date)
        excerpt = store.parse(source, encoding.decode(data[:cut] + data[start:end]))

    if not (made := _inserted(store, source, excerpt, entries)):
        return None
    edited, place = made
    written = encoding.encode(edited.text)
    if place == len(excerpt.items) and end < len(data):
        return None  # they may belong further down
    if start > cut and not (place > len(head.items) and written.startswith(data[:cut])):
        return None
    after = b"".join((written[:cut], memoryview(data)[cut:start], written[cut:], memoryview(data)[end:]))
    files.replace(path, after, expected=data)
    above = edited.items[place - 1] if place else None
    return Spliced(source, data, after, [Hunk(above, 0, edited.items[place : place + len(entries)])])


def parsed_head(store: Store, source: str, data: bytes) -> tuple[int, Document] | None:
    """Return where a bullet starts just past the head, and all above it, if that can be read alone."""
    encoding = Encoding.of(data)
    cut = data.find(b"\n- ", HEAD_BYTES) + 1
    if not cut or encoding.name != "utf-8" or not protect.is_large_and_protected(data[:cut]):
        return None
    head = store.parse(source, encoding.decode(data[:cut]))
    # A fence, a comment, a conflict or frontmatter that is open at the cut may close in the rest.
    if head.problems or head.lines[0].rstrip() == "---" or "\n<<<<<<<" in head.text:
        return None
    if not head.items or not head.items[0].read().entry:  # the index counts places from its top entry
        return None
    return cut, head


def end_of_run(data: bytes, cut: int) -> int:
    """Return the end of the run of bullets that starts at `cut`. With a lone CR in it, that is `cut`."""
    stop = re.compile(_END_OF_RUN).search(data, cut - 1)
    end = stop.end() if stop else len(data)
    return cut if re.compile(rb"\r(?!\n)").search(data, cut, end) else end


def _neighbours(store: Store, source: str, data: bytes, cut: int, date: str) -> tuple[int, int]:
    """Return the span of the last newer bullet and the next, in the run of bullets that starts at `cut`."""
    if (limit := end_of_run(data, cut)) == cut:
        return cut, cut
    starts = [*(found.start() + 1 for found in re.compile(rb"\n- ").finditer(data, cut - 1, limit)), limit]

    def is_not_newer(number: int) -> bool:
        bullet = store.parse(source, Encoding().decode(data[starts[number] : starts[number + 1]]))
        return not bullet.items or date_of(bullet.items[0]) <= date

    first = bisect_left(range(len(starts) - 1), True, key=is_not_newer)
    return starts[max(first - 1, 0)], starts[min(first + 1, len(starts) - 1)]


def _inserted(
    store: Store, source: str, excerpt: Document, entries: Sequence[Entry]
) -> tuple[Document, int] | None:
    """Return the excerpt with the entries, and the place of the first, if that is all that has changed."""
    edit = Edit(excerpt)
    edit.insert(entries)
    edited = store.parse(source, edit.text())
    if excerpt.problems or not edit.is_made_in(edited):
        return None
    if (text := protect.protected(edited)) != edited.text:
        edited = store.parse(source, text)
    old, new = ([item.content for item in document.items] for document in (excerpt, edited))
    place = next((at for at, content in enumerate(old) if content != new[at]), len(old))
    # Where older entries lack their seals, they have changed too, and the whole file is gone through.
    return (edited, place) if new[place + len(entries) :] == old[place:] else None
