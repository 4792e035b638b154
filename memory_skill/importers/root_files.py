"""The files of a folder of notes, as Markdown in our format for the index to read."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from memory_skill.importers import documents, first_release
from memory_skill.importers.drafts import Draft
from memory_skill.importers.files import SourceFile, read_markdown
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

    def __init__(self, folder: Path, corrected: Collection[str] = ()) -> None:
        """`corrected` are the ids that the person's own entries supersede."""
        files, skipped = read_markdown(folder, note_files(folder), ())
        # No gate stands before a root's index.
        self._entries = _by_file(masked_drafts(documents.contents_of(files, skipped).drafts, (), []))
        if lapsed := set(corrected) - {entry.id for each in self._entries.values() for _, entry in each}:
            self._restore(files, lapsed)

    def _restore(self, files: list[SourceFile], lapsed: set[str]) -> None:
        """Cut a file as the first release did, if a correction names one of the ids that this gave."""
        for name, drafts in first_release.cuts(files):
            masked = masked_drafts(drafts, (), [])
            then = _by_file([new._replace(seed=old.seed) for old, new in zip(drafts, masked, strict=True)])
            if lapsed.isdisjoint(entry.id for _, entry in then[name]):
                continue
            now = [entry for _, entry in self._entries[name]]
            if now and not any(entry.live for entry in now):  # a rejected record stays out
                continue
            self._entries[name] = then[name]

    def digest(self, file: str) -> str:
        return short_hash(ascii([entry for _, entry in self._entries[file]]))

    def document(self, file: str) -> Document:
        """Return a file's entries as a document, each item with the line of its text in the real file."""
        document = Document("", EXPERIENCES)
        for line, entry in self._entries[file]:
            items = Document(write_document([entry]), EXPERIENCES).items
            document.items += [item._replace(start=line - 1) for item in items]
        return document


def _by_file(drafts: list[Draft]) -> dict[str, list[tuple[int, Entry]]]:
    """Return the entries of each file, with their lines."""
    found: dict[str, list[tuple[int, Entry]]] = defaultdict(list)
    for draft, entries in into_parts(drafts, lambda d, part: stable_id(d.seed + part.text, part.text)):
        line, named = (draft.lines[0].start, {}) if draft.lines else (1, {NOTE: draft.entry.topic or ""})
        found[draft.file] += [(line, entry._replace(meta=named)) for entry in entries]
    return found
