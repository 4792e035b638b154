"""Makes an entry of a single passage. Ids are made from these texts, so they stay as they are."""

import re
from typing import NamedTuple

from memory_skill.importers.dating import date_in, own_date
from memory_skill.importers.drafts import Draft, closed
from memory_skill.importers.fields import split_fields
from memory_skill.importers.labels import plain
from memory_skill.importers.outline import BOX
from memory_skill.importers.passages import Block, Passage, cut, parsed
from memory_skill.markdown.master import without_block
from memory_skill.model import BUILTIN_CONTEXTS, EXPERIENCES, PREFERENCE, WORLD_KNOWLEDGE, Entry
from memory_skill.results.transfer import Skipped

FORMAT = "markdown"

# What memory tools, this one included, write into instruction files: previews and directions, not memories.
_MARKER = re.compile(
    r"<!-- *(memory-skill|ai-universal-memory|agentic-memory-skill):(?:\w+:)?(start|begin|end) *-->"
)
# A heading that says something by itself: "Status: frozen", or four words and more.
_STATEMENT = re.compile(r": \S|(?: \S+){3}")
_INCLUDE = re.compile(r"(?:@\S+\s*)+")
_ONLY_TAGS = re.compile(r"(?:</?(?:details|div|p|br|hr|center|section)\b[^<>]*>\s*)+")
# These mean something only at the start of a line.
_BLOCK_START = re.compile(r"[|>#]|```|~~~|[^\n]*\|[^\n]*\n[ |:]*-[-|: ]*\n")


class Body(NamedTuple):
    """A file with its frontmatter and generated blocks blanked, so that line numbers hold."""

    lines: list[str]
    blocks: list[Block]
    passages: list[Passage]  # those that hold memories
    markup: list[Skipped]  # the others


def body_of(name: str, text: str, skipped: list[Skipped]) -> Body:
    """Parse a file. The blocks that a memory tool generated are added to `skipped`."""
    _, body = split_fields(text)
    body = "\n" * (text.count("\n") - body.count("\n")) + body
    # A bullet that someone typed inside our block in a master is a memory, so only our lines go.
    if (typed := without_block(body)) != body:
        skipped.append(Skipped(name, "generated", "previews that memory-skill generates"))
        body = re.sub(r"(?m)^<!-- memory-skill:begin.*", "", typed)
    lines, blocks = parsed(_without_generated(name, body, skipped))
    result = Body(lines, blocks, [], [])
    for passage in cut(lines, blocks):
        if reason := _why_markup(passage):
            result.markup.append(Skipped(f"{name}:{passage.line}", "markup", reason))
        else:
            result.passages.append(passage)
    return result


def _why_markup(passage: Passage) -> str | None:
    if passage.kind == "comment":
        return "an HTML comment"
    if passage.kind == "heading" and not _STATEMENT.search(passage.text):
        return "a heading with nothing under it"
    if _ONLY_TAGS.fullmatch(passage.text):
        return "HTML tags with no text"
    return "includes another file: import that one too" if _INCLUDE.fullmatch(passage.text) else None


def _without_generated(name: str, text: str, skipped: list[Skipped]) -> str:
    """Blank each marked block. One that never ends is left to be read."""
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
    """Return one draft, or two for a ticked box. What carries a date of its own is an experience."""
    box = BOX.match(passage.text)
    text = _with_headings(passage, passage.text[box.end() :] if box else passage.text)
    own_dates = map(own_date, (passage.text, passage.lead))
    date = next(filter(None, (*own_dates, *map(date_in, reversed(passage.headings)))), None)
    entry = Entry(
        text,
        EXPERIENCES if date or box else WORLD_KNOWLEDGE,
        date=date or edited,
        context=context_of(passage.headings),
        kind="todo" if box else None,
        topic=(passage.headings and plain(passage.headings[-1])) or None,
        tags={"number": passage.number} if passage.number else {},
        meta={"imported": name},
    )
    lines = (range(passage.line, passage.end + 1),)
    draft = Draft(entry, f"{name}:{passage.line}", seed_of(text), lines=lines)
    return closed(draft, "Done", edited) if box and box[1] != " " else [draft]


def seed_of(text: str) -> str:
    return " ".join([FORMAT, *text.split()])


def trail(passage: Passage) -> str:
    """Return the headings above a passage, as one line."""
    return " > ".join(filter(None, map(plain, passage.headings)))


def context_of(headings: tuple[str, ...]) -> str | None:
    """Return the context that a heading names. Never `preference`, which would spread to every project."""
    for heading in reversed(headings):
        word = plain(heading).lower()
        for name in (word, word.removesuffix("s")):
            if name in BUILTIN_CONTEXTS and name != PREFERENCE:
                return name
    return None


def _with_headings(passage: Passage, text: str) -> str:
    """Put the headings into the text: a bullet under "Never" would say the opposite without it."""
    if passage.lead:
        text = f"{passage.lead} {text}"
    if not (above := trail(passage)):
        return text
    return f"{above}:\n\n{text}" if _BLOCK_START.match(text) else f"{above}: {text}"
