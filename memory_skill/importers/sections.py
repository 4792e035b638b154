"""A store in our own format, which is agentic-memory's too: its folder, its project, or one of its files."""

from pathlib import Path

from memory_skill.importers import bullets
from memory_skill.importers.dating import FileDates
from memory_skill.importers.drafts import Draft, SourceContents, outside_link
from memory_skill.importers.files import passed_over, read_each, read_text
from memory_skill.importers.folders import store_at
from memory_skill.markdown.document import FORMAT_COMMENT, Document
from memory_skill.markdown.edit import Edit
from memory_skill.markdown.ids import base_id
from memory_skill.markdown.legacy import is_generated, read_master, without_generated
from memory_skill.markdown.merge import merge
from memory_skill.model import ARCHIVED, EXPERIENCES, USER, Entry
from memory_skill.results.transfer import Skipped
from memory_skill.store.foreign import foreign_contents
from memory_skill.store.store import ARCHIVE, MASTER, SECTION_FILES, Store

FORMAT = "memory-skill"


def read(path: Path) -> SourceContents | None:
    if path.is_dir() or path.name == MASTER:
        store = store_at((path if path.is_dir() else path.parent).resolve(), USER)
        if store:
            return _read_store(store)
    if path.is_dir() or path.suffix.lower() != ".md":
        return None
    text = read_text(path)
    name = path.name.lower()
    if FORMAT_COMMENT in text or (name in SECTION_FILES and not foreign_contents(path.parent)):
        document = Document(text, SECTION_FILES.get(name, EXPERIENCES), path.name)
    else:
        document = read_master(text, path.name)
    return _contents({path: document}, [], FileDates(path), placed=False) if document.items else None


def _read_store(store: Store) -> SourceContents:
    names = {path: name for name, path in store.sources()}
    texts, skipped = read_each(list(names), store.master.parent)
    skipped += [outside_link(path.name) for path in store.skipped]
    skipped += passed_over(store.folder, [*names, *store.skipped]) if store.folder.is_dir() else []
    documents = {path: store.parse(names[path], text) for path, text in texts.items()}
    # Only a user scope has its master beside the section files.
    return _contents(
        documents, skipped, FileDates(store.master.parent), placed=store.folder / MASTER in names
    )


def _contents(
    documents: dict[Path, Document], skipped: list[Skipped], dates: FileDates, placed: bool
) -> SourceContents:
    """Make drafts, merging lines that share an id as the store would, so what was forgotten stays so."""
    lines: dict[str, list[tuple[Entry, str]]] = {}
    for path, document in documents.items():
        for item, entry, _ in reversed(list(document.readings())):
            lines.setdefault(base_id(entry.id), []).append((entry, f"{path.name}:{item.start + 1}"))
    drafts = []
    for group in lines.values():
        for entry, places in merge([entry for entry, _ in group]):
            if entry.live and all(group[place][1].startswith(ARCHIVE) for place in places):
                entry = entry._replace(status=ARCHIVED)
            drafts.append(Draft(entry, group[places[0]][1], placed=placed))
    entries = [draft.entry for draft in drafts]
    for path, document in documents.items():
        # What is passed over here is the format's own headings, comments and previews.
        for passage in bullets.body_of(path.name, _prose(document, entries), []).passages:
            drafts += bullets.drafts_of(passage, path.name, dates.of(path))
    return SourceContents(FORMAT, drafts, skipped)


def _prose(document: Document, entries: list[Entry]) -> str:
    """Return what a person wrote between the entries."""
    edit = Edit(document)
    for item in document.items:
        edit.remove(item)
    return without_generated(edit.text(), entries) if is_generated(document.text) else edit.text()
