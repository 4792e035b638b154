"""One file an entry, with frontmatter and a MEMORY.md index: Claude Code's auto-memory, and gptme's."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from memory_skill.importers import handwritten
from memory_skill.importers.drafts import Draft, SourceContents
from memory_skill.importers.fields import Fields, split_fields
from memory_skill.importers.files import modified, read_each, read_text
from memory_skill.importers.folders import MARKDOWN, markdown_files, note_files
from memory_skill.importers.values import as_tag, confidence, day, line_of
from memory_skill.model import LIVE, PREFERENCE, RETIRED, SUPERSEDED, WORLD_KNOWLEDGE, Entry
from memory_skill.results.transfer import Skipped

FORMAT = "notes"

# Only what is about the person applies everywhere. Feedback is usually about the repository it was given in.
CONTEXT_OF_TYPE = {"user": PREFERENCE, "feedback": "workflow"}
STATUSES = {"": LIVE, "living": LIVE, "superseded": SUPERSEDED, "historical": RETIRED}
DATE_KEYS = ("modified", "updated", "date", "created", "provenance.date")
# An entry has a place for these. Any other field becomes a tag, as does a link to a note that is not there.
_OWN_FIELDS = (
    *("name", "description", "node_type", "originsessionid", "author", "agent"),
    *("provenance.author", "provenance.agent", "provenance.session"),
)
_LINK_FIELDS = ("supersedes", "superseded_by")

_POINTER = re.compile(
    r"\**(?:\[\[(?P<wiki>[^\]\n]+)\]\]|\[(?P<title>[^\n]*?)\]\(<?(?P<file>[^)>#\n]+)[^)\n]*\))\**[\s:—–-]*"
)
_LINK = re.compile(r"\[\[([^\]|#\n]+)")
_WORD = re.compile(r"[^\W_]+")
# A heading of an index that has only these words says nothing about the notes under it.
_INDEX_WORDS = frozenset(("memory", "memories", "index", "notes", "project", "auto"))


class Mention(NamedTuple):
    """What a line of the index says about a note."""

    heading: str
    title: str
    summary: str


class Note(NamedTuple):
    path: Path
    where: str
    fields: Fields
    body: str

    @property
    def is_marked(self) -> bool:
        """Whether the frontmatter is that of a memory. A Cursor rule has a description alone."""
        return "globs" not in self.fields and any(
            key in self.fields for key in ("name", "description", "type", "originsessionid")
        )

    @property
    def is_index(self) -> bool:
        """`MEMORY-archive.md` is an index too, but `memory-leak.md` is a note."""
        stem = self.path.stem
        return stem.lower() == "memory" or (stem.startswith("MEMORY") and not self.is_marked)

    def text(self, key: str) -> str:
        value = self.fields.get(key, "")
        return value if isinstance(value, str) else ", ".join(value)

    def names(self, key: str) -> list[str]:
        value = self.fields.get(key, [])
        return [name.strip("[] ") for name in (value.split(",") if isinstance(value, str) else value) if name]


def read(path: Path) -> SourceContents | None:
    if not path.is_dir():
        if path.suffix.lower() not in MARKDOWN:
            return None
        note = _note(path, path.name, read_text(path))
        is_note = note.is_marked and not note.is_index and _text(note, [])
        return SourceContents(FORMAT, [_draft(note, [], {})], []) if is_note else None
    texts, skipped = read_each(note_files(path), path)
    notes = [_note(file, file.relative_to(path).as_posix(), text) for file, text in texts.items()]
    if not any(note.is_marked or note.is_index for note in notes):
        return None
    reading = SourceContents(FORMAT, [], skipped)
    entries = [note for note in notes if not note.is_index]
    by_name = _by_name(entries)
    mentions: dict[str, list[Mention]] = defaultdict(list)
    for index in notes:
        if index.is_index:
            _read_index(index, texts[index.path], by_name, mentions, reading)
    linked = {name.strip().lower() for text in texts.values() for name in _LINK.findall(text)}
    drafts = {
        note.where: _reachable(_draft(note, mentions[note.where], by_name), note, linked) for note in entries
    }
    for draft in _with_supersession(drafts, entries, by_name):
        if draft.entry.text:
            reading.drafts.append(draft)
        else:
            skipped.append(Skipped(draft.where, "empty", "has no text"))
    return reading if entries else reading._replace(format=handwritten.FORMAT)


def mostly_notes(folder: Path) -> bool:
    """Whether a folder is one of notes, though it may be a git repository or hold a CLAUDE.md too."""
    texts, _ = read_each(markdown_files(folder), folder)
    notes = [_note(file, file.name, text) for file, text in texts.items() if file.name != "SKILL.md"]
    marked = [note.is_marked for note in notes if not note.is_index]
    return marked.count(True) > marked.count(False)


def _note(path: Path, where: str, text: str) -> Note:
    fields, body = split_fields(text)
    # A field may be flat or under `metadata`, which wins.
    nested = {key.removeprefix("metadata."): fields.pop(key) for key in list(fields) if "metadata." in key}
    return Note(path, where, fields | nested, body.strip())


def _by_name(notes: list[Note]) -> dict[str, Note]:
    """Links use a note's `name`, its file name or its path, and the three may differ."""
    return (
        {note.path.stem.lower(): note for note in notes}
        | {note.text("name").lower(): note for note in notes if note.text("name")}
        | {note.where.lower(): note for note in notes}
    )


def _read_index(
    index: Note,
    text: str,
    by_name: dict[str, Note],
    mentions: dict[str, list[Mention]],
    reading: SourceContents,
) -> None:
    """A line that points to a note goes with that note. Any other is a memory of its own."""
    for passage in handwritten.passages_of(index.where, text, reading.skipped):
        lines = passage.text.split("\n")
        # Without bullets, the lines of an index run together as one paragraph.
        pieces = lines if all(map(_POINTER.match, lines)) else [passage.text]
        for line, piece in enumerate(pieces, passage.line):
            match = _POINTER.match(piece)
            target = unquote(match["wiki"] or match["file"]).removeprefix("./") if match else ""
            rest = piece[match.end() :].strip() if match else ""
            if match and (note := by_name.get(target.lower())) and not _POINTER.match(rest.lstrip(",; ")):
                mentions[note.where].append(Mention(handwritten.trail(passage), match["title"] or "", rest))
                reading.skipped.append(Skipped(f"{index.where}:{line}", "repeat", "points to a note"))
            else:
                own = passage._replace(text=piece, line=line)
                reading.drafts.extend(handwritten.drafts_of(own, index.where, modified(index.path)))


def _text(note: Note, mentions: list[Mention]) -> str:
    """The description, then the body, then whatever the index alone says about the note."""
    description = note.text("description")
    parts = [note.body] if description in note.body else [description, note.body]
    for mention in mentions:
        if news := " — ".join(_new(note, mention.title, mention.summary)):
            parts.append(": ".join([*_headings(note, [mention]), news]))
    # A name is usually a slug, but some notes say all that they have to say in it.
    return "\n\n".join(filter(None, parts)) or note.text("title") or note.text("name")


def _new(note: Note, *texts: str) -> list[str]:
    """The texts that have a word which the note lacks."""
    known = _words(" ".join([note.body, note.where, *map(note.text, note.fields)]))
    return [text for text in texts if not _words(text) <= known]


def _headings(note: Note, mentions: list[Mention]) -> list[str]:
    headings = (mention.heading for mention in mentions if not _words(mention.heading) <= _INDEX_WORDS)
    return _new(note, *headings) if mentions else []


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _draft(note: Note, mentions: list[Mention], by_name: dict[str, Note]) -> Draft:
    text = _text(note, mentions)
    name = line_of(note.text("name")) or note.path.stem
    date_key = next((key for key in DATE_KEYS if day(note.text(key))), "")
    status = STATUSES.get(note.text("status").lower())
    if note.text("superseded_by"):
        status = SUPERSEDED
    entry = Entry(
        text,
        WORLD_KNOWLEDGE,
        date=day(note.text(date_key)) or modified(note.path),
        context=CONTEXT_OF_TYPE.get(note.text("type").lower()),
        topic=name,
        confidence=confidence(note.text("confidence")),
        author=note.text("author") or note.text("provenance.author") or None,
        agent=note.text("agent") or note.text("provenance.agent") or None,
        session=note.text("originsessionid") or note.text("provenance.session") or None,
        status=status or LIVE,
        reason="historical" if status == RETIRED else None,
        meta={"imported": note.where},
    )
    used = {*_OWN_FIELDS, date_key}
    used |= {"status"} if status else set()
    used |= {"confidence"} if entry.confidence is not None else set()
    used |= {key for key in _LINK_FIELDS if all(name.lower() in by_name for name in note.names(key))}
    rest = {"listed-under": ", ".join(_headings(note, mentions))}
    rest |= {key: line_of(note.text(key)) for key in note.fields if key not in used}
    tags = dict(as_tag(key, value) for key, value in rest.items() if value)
    seed = " ".join([FORMAT, name, *text.split()])
    return Draft(entry._replace(tags=tags), note.where, seed, origin=str(note.path.resolve()))


def _reachable(draft: Draft, note: Note, linked: set[str]) -> Draft:
    """`show` follows a link to a note's name by its topic, and one to its file name by an entity."""
    stem = note.path.stem
    if stem.lower() not in linked or stem.lower() == (draft.entry.topic or "").lower():
        return draft
    return draft._replace(entry=draft.entry._replace(entities=(stem,)))


def _with_supersession(drafts: dict[str, Draft], notes: list[Note], by_name: dict[str, Note]) -> list[Draft]:
    """Either end of a link is enough, since files edited by hand often have only one."""
    for note in notes:
        links: list[tuple[Note | None, Note | None]]
        links = [(by_name.get(name.lower()), note) for name in note.names("supersedes")]
        links += [(note, by_name.get(name.lower())) for name in note.names("superseded_by")]
        for old, new in links:
            if old is None or new is None or old is new:
                continue
            replaced, successor = drafts[old.where], drafts[new.where]
            drafts[old.where] = replaced._replace(entry=replaced.entry._replace(status=SUPERSEDED))
            if replaced.seed not in successor.replaces:
                drafts[new.where] = successor._replace(replaces=(*successor.replaces, replaced.seed))
    return list(drafts.values())
