"""The files of a folder of notes, as Markdown in our format for the index to read."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from memory_skill.gate.secrets import mask
from memory_skill.importers import handwritten, notes
from memory_skill.importers.parts import into_parts
from memory_skill.index.collisions import NOTE
from memory_skill.markdown.document import Document
from memory_skill.markdown.edit import write_document
from memory_skill.markdown.ids import short_hash, stable_id
from memory_skill.markdown.text import normalise
from memory_skill.model import EXPERIENCES, Entry

_LABELS = ("topic", "author", "agent", "session")


class Rendered:
    def __init__(self, folder: Path) -> None:
        reading = notes.read(folder) or handwritten.read(folder)
        drafts = [draft._replace(entry=_masked(draft.entry)) for draft in reading.drafts] if reading else []
        self._entries: dict[str, list[tuple[int, Entry]]] = defaultdict(list)
        for draft, entries in into_parts(drafts, lambda d, part: stable_id(d.seed + part.text, part.text)):
            file, _, line = (draft.where, "", "1") if draft.origin else draft.where.rpartition(":")
            named = {NOTE: draft.entry.topic or ""} if draft.origin else {}
            self._entries[file] += [(int(line), entry._replace(meta=named)) for entry in entries]

    def digest(self, file: str) -> str:
        return short_hash(ascii([entry for _, entry in self._entries[file]]))

    def document(self, file: str) -> Document:
        """Each item has the line number of its text in the real file."""
        document = Document("", EXPERIENCES)
        for line, entry in self._entries[file]:
            items = Document(write_document([entry]), EXPERIENCES).items
            document.items += [item._replace(start=line - 1) for item in items]
        return document


def _masked(entry: Entry) -> Entry:
    """No gate stands before a root, and the index is a file of ours."""
    tags = {key: mask(f"{key}: {value}").partition(": ")[2] for key, value in entry.tags.items()}
    labels: dict[str, Any] = {name: mask(value) for name in _LABELS if (value := getattr(entry, name))}
    entities = tuple(map(mask, entry.entities))
    return entry._replace(text=mask(normalise(entry.text)), entities=entities, tags=tags, **labels)
