"""Folding: moving entries from fragments into the section files, and dead ones on to the archive.

Every step can be redone, and adds before it removes. After a crash an entry may stand in two files,
which reads as one.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from memory_skill.markdown.document import Document, Item
from memory_skill.markdown.edit import Edit, line_ending, write_document
from memory_skill.markdown.ids import base_id
from memory_skill.markdown.merge import merge
from memory_skill.model import FORGOTTEN, Entry
from memory_skill.store import files
from memory_skill.store.store import ARCHIVE, MASTER, SECTION_FILES, Store, is_fragment
from memory_skill.text import Encoding

# A new entry nearly always goes on top, so only this much of a large file has to be parsed.
_HEAD_BYTES = 8_000
_FEW_STEMS = 8  # with more, searching each line for all of them costs as much as reading it


class Line(NamedTuple):
    source: str
    item: Item
    entry: Entry
    has_id: bool


class Prepended(NamedTuple):
    """Entries put above all others in a file, so that the index can follow without reading it again."""

    source: str
    before: bytes
    after: bytes
    items: list[Item]


class Fold:
    """Collects entries and the files that hold them, then settles where each belongs."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.lines: dict[str, list[Line]] = {}  # by the stem of their id
        self.loaded: dict[str, tuple[files.TextFile, Document]] = {}

    def take(self, source: str, stems: Collection[str] | None = None) -> None:
        """Take up the lines of a source: all, or those of these stems."""
        _, document = self.loaded[source] = self.store.load(source)
        for item in document.items:
            if stems is not None and len(stems) < _FEW_STEMS and _has_other_id(item, stems):
                continue
            entry, has_id, _, _ = item.read()
            if entry and (stems is None or base_id(entry.id) in stems):
                self.lines.setdefault(base_id(entry.id), []).append(Line(source, item, entry, has_id))

    def settle(self, move: Callable[[Entry], tuple[Entry, str] | None] = lambda _: None) -> list[Prepended]:
        """Leave one line for each entry. `move` may name another file for it, and amend it on the way."""
        edits = {source: Edit(document) for source, (_, document) in self.loaded.items()}
        additions: dict[str, list[Entry]] = {}
        for group in self.lines.values():
            for entry, lines in _entries(group):
                homes = [line for line in lines if not is_fragment(line.source)]
                entry, target = move(entry) or (entry, _target(entry, homes))
                home = next((line for line in homes if line.source == target), None)
                if home and home.entry.section == entry.section:
                    lines.remove(home)
                    if home.entry != entry:
                        edits[target].replace(home.item, entry)
                else:
                    additions.setdefault(target, []).append(entry)
                for line in lines:
                    edits[line.source].remove(line.item)

        prepended: list[Prepended] = []
        for source in (ARCHIVE, *SECTION_FILES, MASTER, *filter(is_fragment, edits)):
            if source in edits:
                self._save(source, edits[source], additions.get(source, []))
            elif source in additions:
                prepended += self._add(source, additions[source])
        return prepended

    def _save(self, source: str, edit: Edit, additions: Sequence[Entry]) -> None:
        file, document = self.loaded[source]
        edit.insert(additions)
        if is_fragment(source) and not document.has_prose and not self.store.parse(source, edit.text()).items:
            if files.read_bytes(file.path) not in (file.data, None):
                raise files.ChangedError(f"{file.path} keeps changing while it is folded. Try again.")
            files.remove(file.path)
        elif (text := edit.checked_text(partial(self.store.parse, source))) != file.text:
            files.save(file, text)

    def _add(self, source: str, entries: Sequence[Entry]) -> list[Prepended]:
        if prepended := self._prepend(source, entries):
            return [prepended]
        file = files.read(self.store.path(source))
        if not file.text.strip():
            ordered = sorted(entries, key=lambda entry: entry.date or "", reverse=True)
            files.save(file, file.text + write_document(ordered).replace("\n", line_ending(file.text)))
            return []
        self.loaded[source] = file, self.store.parse(source, file.text)
        self._save(source, Edit(self.loaded[source][1]), entries)
        return []

    def _prepend(self, source: str, entries: Sequence[Entry]) -> Prepended | None:
        """Save the entries if they all go above the first of a large file. Only its head is decoded."""
        path = self.store.path(source)
        data = files.read_bytes(path) or b""
        encoding = Encoding.of(data)
        cut = data.find(b"\n- ", _HEAD_BYTES) + 1
        if not cut or encoding.name != "utf-8":
            return None
        head = self.store.parse(source, encoding.decode(data[:cut]))
        # A fence, a comment or frontmatter that is open at the cut may close in the rest.
        if head.problems or head.lines[0].rstrip() == "---":
            return None
        if not head.items or not head.items[0].read().entry:  # the index counts places from its top entry
            return None
        edit = Edit(head)
        edit.insert(entries)
        edited = self.store.parse(source, edit.text())
        if not edit.is_made_in(edited) or edited.items[len(entries)].content != head.items[0].content:
            return None
        after = b"".join((encoding.encode(edited.text), memoryview(data)[cut:]))
        files.replace(path, after, expected=data)
        return Prepended(source, data, after, edited.items[: len(entries)])


def _entries(group: list[Line]) -> Iterable[tuple[Entry, list[Line]]]:
    """The entries that these lines make, each with the lines that it replaces."""
    current = [line for line in group if not line.item.ancestor]
    merged = merge([line.entry for line in current], [line.source for line in current]) if current else []
    for entry, places in merged:
        lines = [current[place] for place in places]
        if entry.status == FORGOTTEN:
            lines += [line for line in group if line.item.ancestor]
            if not any(is_fragment(line.source) for line in lines):
                # Typed again by hand after it was forgotten. That is for the person to settle.
                lines = [line for line in lines if line.has_id]
        yield entry, lines


def _target(entry: Entry, homes: list[Line]) -> str:
    """An entry stays in the file where it stands, the one furthest along if there are several."""
    sources = {line.source for line in homes}
    if entry.status == FORGOTTEN or (ARCHIVE in sources and (not entry.live or len(sources) == 1)):
        return ARCHIVE
    return next((source for source in (*SECTION_FILES, MASTER) if source in sources), f"{entry.section}.md")


def _has_other_id(item: Item, stems: Collection[str]) -> bool:
    """A quick way to pass over most lines of a large file without reading them."""
    content = item.content
    ours = content.endswith(" -->") and content.startswith("<!-- id: ", content.rfind("<!--"))
    return ours and not any(base in content.lower() for base in stems)
