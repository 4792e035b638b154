"""Markdown that someone wrote by hand, such as a CLAUDE.md: an entry for each bullet, paragraph or table."""

import re
from pathlib import Path

from memory_skill.importers.drafts import Draft, SourceContents, closed
from memory_skill.importers.fields import split_fields
from memory_skill.importers.files import modified, read_each, read_text
from memory_skill.importers.folders import MARKDOWN, markdown_files
from memory_skill.importers.passages import Passage, passages
from memory_skill.importers.values import day
from memory_skill.markdown.master import without_block
from memory_skill.model import BUILTIN_CONTEXTS, EXPERIENCES, PREFERENCE, WORLD_KNOWLEDGE, Entry
from memory_skill.results.transfer import Skipped

FORMAT = "markdown"

# What memory tools, this one included, write into instruction files: previews and directions, not memories.
_MARKER = re.compile(r"<!-- *(memory-skill|ai-universal-memory):(?:\w+:)?(start|begin|end) *-->")
_CHECKBOX = re.compile(r"\[([ xX])\][ \t]+")
_LEADING_DATE = re.compile(r"[*_\[(]*(\d{4}[-/.]\d\d?[-/.]\d\d?)\b")
# A heading that says something by itself: "Status: frozen", or four words and more.
_STATEMENT = re.compile(r": \S|(?: \S+){3}")
_INCLUDE = re.compile(r"(?:@\S+\s*)+")
_ONLY_TAGS = re.compile(r"(?:</?(?:details|div|p|br|hr|center|section)\b[^<>]*>\s*)+")
# These mean something only at the start of a line.
_BLOCK_START = re.compile(r"[|>#]|```|~~~|[^\n]*\|[^\n]*\n[ |:]*-[-|: ]*\n")


def read(path: Path) -> SourceContents | None:
    if path.is_dir():
        texts, skipped = read_each(markdown_files(path), path)
        if not texts and not skipped:
            return None
    elif path.suffix.lower() in (*MARKDOWN, ".txt", ""):
        texts, skipped = {path: read_text(path)}, []
    else:
        return None
    reading = SourceContents(FORMAT, [], skipped)
    for file, text in texts.items():
        date = _date(file.stem) or modified(file)  # daily notes are named for their day
        for passage in passages_of(file.name, text, reading.skipped):
            reading.drafts.extend(drafts_of(passage, file.name, date))
    return reading


def passages_of(name: str, text: str, skipped: list[Skipped]) -> list[Passage]:
    """The passages that hold memories. The others are added to `skipped`."""
    fields, body = split_fields(text)
    if fields:
        skipped.append(Skipped(f"{name}:1", "markup", "frontmatter that describes the file"))
    body = "\n" * (text.count("\n") - body.count("\n")) + body
    # A bullet that someone typed inside our block in a master is a memory, so only our lines go.
    if (typed := without_block(body)) != body:
        skipped.append(Skipped(name, "generated", "previews that memory-skill generates"))
        body = re.sub(r"(?m)^<!-- memory-skill:begin.*", "", typed)
    kept = []
    for passage in passages(_without_generated(name, body, skipped)):
        where = f"{name}:{passage.line}"
        if passage.kind == "comment":
            skipped.append(Skipped(where, "markup", "an HTML comment"))
        elif passage.kind == "heading" and not _STATEMENT.search(passage.text):
            skipped.append(Skipped(where, "markup", "a heading with nothing under it"))
        elif _ONLY_TAGS.fullmatch(passage.text):
            skipped.append(Skipped(where, "markup", "HTML tags with no text"))
        elif _INCLUDE.fullmatch(passage.text):
            skipped.append(Skipped(where, "markup", "includes another file: import that one too"))
        else:
            kept.append(passage)
    return kept


def _without_generated(name: str, text: str, skipped: list[Skipped]) -> str:
    """Blank each marked block, so that line numbers hold. One that never ends is left to be read."""
    lines = text.split("\n")
    starts: dict[str, int] = {}
    for number, line in enumerate(lines):
        if not (marker := _MARKER.match(line)):
            continue
        if marker[2] != "end":
            starts[marker[1]] = number
        elif (start := starts.pop(marker[1], None)) is not None:
            lines[start : number + 1] = [""] * (number + 1 - start)
            skipped.append(Skipped(f"{name}:{start + 1}", "generated", f"a block that {marker[1]} generates"))
    return "\n".join(lines)


def drafts_of(passage: Passage, name: str, edited: str) -> list[Draft]:
    """One draft, or two for a ticked box. What carries a date of its own is an experience."""
    box = _CHECKBOX.match(passage.text)
    text = _with_headings(passage, passage.text[box.end() :] if box else passage.text)
    date = next(filter(None, map(_date, (passage.text, passage.lead, *reversed(passage.headings)))), None)
    topic = _plain(passage.headings[-1]) if passage.headings else ""
    entry = Entry(
        text,
        EXPERIENCES if date or box else WORLD_KNOWLEDGE,
        date=date or edited,
        context=_context(passage.headings),
        kind="todo" if box else None,
        topic=topic or None,
        tags={"number": passage.number} if passage.number else {},
        meta={"imported": name},
    )
    draft = Draft(entry, f"{name}:{passage.line}", seed=" ".join([FORMAT, *text.split()]))
    return closed(draft, "Done", edited) if box and box[1] != " " else [draft]


def _with_headings(passage: Passage, text: str) -> str:
    """The headings go into the text itself: a bullet under "Never" would say the opposite without it."""
    if passage.lead:
        text = f"{passage.lead} {text}"
    if not (above := trail(passage)):
        return text
    return f"{above}:\n\n{text}" if _BLOCK_START.match(text) else f"{above}: {text}"


def trail(passage: Passage) -> str:
    return " > ".join(filter(None, map(_plain, passage.headings)))


def _plain(heading: str) -> str:
    return " ".join(heading.replace("**", "").split()).rstrip(":：")


def _date(text: str) -> str | None:
    match = _LEADING_DATE.match(text)
    return day(match[1] if match else _plain(text))


def _context(headings: tuple[str, ...]) -> str | None:
    """A heading that names one of our contexts. Not `preference`, which would spread to every project."""
    for heading in reversed(headings):
        word = _plain(heading).lower()
        for name in (word, word.removesuffix("s")):
            if name in BUILTIN_CONTEXTS and name != PREFERENCE:
                return name
    return None
