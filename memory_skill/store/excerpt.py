"""Changing or removing entries of a very large file, while parsing only its head and their neighbours."""

import os
import re
from collections.abc import Collection, Iterator

from memory_skill.markdown.document import Document
from memory_skill.markdown.edit import date_of
from memory_skill.store import files
from memory_skill.store.splice import Hunk, Spliced, end_of_run, parsed_head
from memory_skill.store.store import Store
from memory_skill.text import Encoding

_LEAST_BYTES = 500_000  # a smaller file is parsed whole in a tenth of a second
_MOST_IDS = 20  # each takes a pass over the file


class Excerpt:
    """Spans of a file, from its start to its end, with one stand-in bullet for each stretch between them."""

    def __init__(self, store: Store, source: str, data: bytes, spans: list[tuple[int, int]]) -> None:
        self._source, self._path, self._data = source, store.path(source), data
        self._mark = os.urandom(12).hex().encode()
        self._left_out: list[memoryview] = []
        shown, position = [], 0
        for start, end in sorted(spans):
            if start > position:
                self._left_out.append(memoryview(data)[position:start])
                shown.append(b"- %b\n" % self._mark)
            shown.append(data[max(start, position) : end])
            position = max(position, end)
        self.document = store.parse(source, Encoding.of(data).decode(b"".join(shown)))

    def save(self, text: str, edited: Document) -> Spliced:
        """Replace the file by the excerpt's new text and all that was left out. `edited` is it, parsed."""
        first, *rest = Encoding.of(self._data).encode(text).split(b"- %b\n" % self._mark)
        parts = (part for pair in zip(self._left_out, rest, strict=True) for part in pair)
        after = b"".join([first, *parts])
        if after != self._data:
            files.replace(self._path, after, expected=self._data)
        return Spliced(self._source, self._data, after, list(self._hunks(edited)))

    def _hunks(self, edited: Document) -> Iterator[Hunk]:
        from difflib import SequenceMatcher

        old, new = ([item.content for item in document.items] for document in (self.document, edited))
        matcher = SequenceMatcher(None, old, new, autojunk=False)
        for change, start, end, new_start, new_end in matcher.get_opcodes():
            if change != "equal":
                above = edited.items[new_start - 1] if new_start else None
                yield Hunk(above, end - start, edited.items[new_start:new_end])


def around(store: Store, source: str, ids: Collection[str], date: str) -> Excerpt | None:
    """Return the excerpt with each bullet that names one of the ids, and the place for an entry of this date.

    Return None unless the file is large, and nothing but bullets from its head on.
    """
    signature = files.signature(path := store.path(source))
    if signature is None or signature.size < _LEAST_BYTES or len(ids) > _MOST_IDS:
        return None
    data = files.read_bytes(path) or b""
    if not (found := parsed_head(store, source, data)):
        return None
    cut, head = found
    if date_of(head.items[-1]) > date or end_of_run(data, cut) < len(data):
        return None
    spans = [(0, _next_bullet(data, cut)), (_bullet_at(data, len(data)), len(data))]
    for named in (named for id in ids for named in re.finditer(re.escape(id.encode()), data)):
        start = _bullet_at(data, named.start())
        spans.append((_bullet_at(data, start - 1), _next_bullet(data, _next_bullet(data, start))))
    made = Excerpt(store, source, data, spans)
    # The bullets under an entity's heading may be one summary, so none of them can be left out.
    return None if made.document.problems or any(item.heading for item in made.document.items) else made


def _bullet_at(data: bytes, position: int) -> int:
    """Return the start of the bullet that this byte is in."""
    return data.rfind(b"\n- ", 0, position + 2) + 1


def _next_bullet(data: bytes, position: int) -> int:
    return data.find(b"\n- ", position) + 1 or len(data)
