"""A Markdown file, or a folder of them: read as notes if they are, and else by their structure."""

from collections.abc import Collection
from pathlib import Path

from memory_skill.importers import bullets, first_release, handwritten, kinds, notes
from memory_skill.importers.dating import FileDates, date_in_name
from memory_skill.importers.decisions import with_supersession
from memory_skill.importers.drafts import Draft, SourceContents
from memory_skill.importers.files import SourceFile, passed_over, read_each, read_markdown
from memory_skill.importers.folders import MARKDOWN, markdown_files, note_files
from memory_skill.results.transfer import Skipped

_OUR_STAMP = "\n<!-- Written by `memory-skill install`"
_DEPTH = 3  # of folders below the one that is named: `.serena/memories/api/auth/`, `journal/2026/03/`


def read(path: Path, known: Collection[str] = ()) -> SourceContents | None:
    """Read a source for an import. Each draft says what the first release made of the same lines."""
    paths = note_files(path, _DEPTH) if path.is_dir() else [path]
    if not paths or not (path.is_dir() or path.suffix.lower() in (*MARKDOWN, ".txt", "")):
        return None
    files, skipped = read_markdown(path, paths, known)
    contents = contents_of(_without_asides(files, skipped), skipped)
    skipped += passed_over(path, paths) if path.is_dir() else []
    return contents._replace(drafts=first_release.with_earlier(contents.drafts, files))


def mostly_notes(folder: Path) -> bool:
    """Return whether a folder is one of notes, though it may be a git repository or hold a CLAUDE.md too."""
    texts, _ = read_each([path for path in markdown_files(folder) if path.name != "SKILL.md"], folder)
    found = [
        notes.note_of(SourceFile(path, path.name, text, FileDates(folder))) for path, text in texts.items()
    ]
    marked = [note.is_marked for note in found if not note.is_index]
    return marked.count(True) > marked.count(False)


def _without_asides(files: list[SourceFile], skipped: list[Skipped]) -> list[SourceFile]:
    """Pass over a folder's README and templates. A root keeps them, having no way to name one file."""
    kept = []
    for file in files:
        if len(files) > 1 and (why := kinds.why_no_memory(file.path)) and not notes.note_of(file).is_marked:
            skipped.append(Skipped(file.name, "shape", f"{why}: if it is memory, import it by its own path"))
        else:
            kept.append(file)
    return kept


def contents_of(files: list[SourceFile], skipped: list[Skipped]) -> SourceContents:
    """Read each file as a note or by its structure. What is passed over is added to `skipped`."""
    found = [notes.note_of(file) for file in files]
    among_notes = len(files) > 1 and any(note.is_marked or note.is_index for note in found)
    as_notes, drafts = [], []
    for note in found:
        if _OUR_STAMP in note.body or note.path.name == "ai-universal-memory.mdc":
            skipped.append(Skipped(note.where, "generated", "a memory tool's own instructions"))
        elif _is_a_note(note, among_notes):
            as_notes.append(note.file)
        else:
            drafts += handwritten.drafts_in(note.file, skipped)
    drafts = [
        *_with_text(notes.drafts_in(as_notes, skipped), skipped),
        *with_supersession(drafts),
    ]
    is_notes = any(draft.seed.startswith(notes.FORMAT) for draft in drafts)
    return SourceContents(notes.FORMAT if is_notes else bullets.FORMAT, drafts, skipped)


def _is_a_note(note: notes.Note, among_notes: bool) -> bool:
    """Return whether a file is one note, or their index. Among notes, a short one needs no frontmatter."""
    if note.is_index:
        return among_notes
    if kinds.is_decision_record(note.path) and "name" not in note.fields:
        return False
    if kinds.is_rule(note.path) and "type" not in note.fields:
        return False
    if note.is_marked:
        return True
    is_short = len(note.body) <= handwritten.WHOLE_CHARS and not date_in_name(note.path)
    return among_notes and is_short and not handwritten.holds_several(note.file)


def _with_text(drafts: list[Draft], skipped: list[Skipped]) -> list[Draft]:
    skipped += [Skipped(draft.where, "empty", "has no text") for draft in drafts if not draft.entry.text]
    return [draft for draft in drafts if draft.entry.text]
