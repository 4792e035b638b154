"""The files of a folder of notes, as Markdown in our format for the index to read."""

from collections import defaultdict
from pathlib import Path

from memory_skill.importers import documents
from memory_skill.importers.folders import note_files
from memory_skill.importers.masking import masked_drafts
from memory_skill.importers.parts import into_parts
from memory_skill.index.collisions import NOTE
from memory_skill.markdown.document import Document
from memory_skill.markdown.edit import write_document
from memory_skill.markdown.ids import short_hash, stable_id
from memory_skill.model import EXPERIENCES, Entry


class Rendered:
    """The entries of a folder of notes, by file."""

    def __init__(self, folder: Path) -> None:
        contents = documents.read_files(folder, note_files(folder), ())
        drafts = masked_drafts(contents.drafts, (), [])  # no gate stands before a root's index
        self._entries: dict[str, list[tuple[int, Entry]]] = defaultdict(list)
        for draft, entries in into_parts(drafts, lambda d, part: stable_id(d.seed + part.text, part.text)):
            line, named = (draft.lines[0].start, {}) if draft.lines else (1, {NOTE: draft.entry.topic or ""})
            self._entries[draft.file] += [(line, entry._replace(meta=named)) for entry in entries]

    def digest(self, file: str) -> str:
        return short_hash(ascii([entry for _, entry in self._entries[file]]))

    def document(self, file: str) -> Document:
        """Return a file's entries as a document, each item with the line of its text in the real file."""
        document = Document("", EXPERIENCES)
        for line, entry in self._entries[file]:
            items = Document(write_document([entry]), EXPERIENCES).items
            document.items += [item._replace(start=line - 1) for item in items]
        return document
