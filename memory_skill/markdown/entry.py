"""One entry to Markdown and back: tags, text, figures, comment."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from memory_skill.markdown import comment, figures, spelling, tags, text
from memory_skill.markdown.ids import derived_id, is_made_for
from memory_skill.model import ENTITY_SUMMARIES, EXPERIENCES, FORGOTTEN, REFLECTIONS, Entry

_DATED = (EXPERIENCES, REFLECTIONS)  # these show their date first
_TOMBSTONE = "*(forgotten)*"
# The flags that hold a seal: of all that stands before the comment, and of a summary's heading.
_EXACT, _HEADING = "exact=", "heading="
_TORN = "this entry was cut off inside its comment; restore the line from git, or end the comment with -->"
# A formatter that wraps a line escapes whatever would open a block at the start of the next.
_WRAPPING_ESCAPE = re.compile(r"(?<=\S)\n[ \t]*(?:\\([-+>#=~])|([0-9]+)\\([.)]))")
_ANY_ESCAPE = re.compile(r"\\([][*_<\\&`#])")


class ParsedLine(NamedTuple):
    entry: Entry | None  # None when there is no text
    has_id: bool  # whether the id is written down, or derived
    written: str  # the text as it was written to the file
    notes: list[str]  # what could not be understood


def read_entry(content: str, section: str, entity: str | None = None) -> ParsedLine:
    """Read a bullet without its marker and indent. `entity` is the heading that a summary stands under."""
    notes: list[str] = []
    if "<!" in content and not content.endswith("-->") and (mended := comment.mend_torn(content)) is not None:
        content = mended
        notes.append(_TORN)
    line = _read(content, section, entity, notes)
    if "\\" in content and line.entry and line.has_id and not is_made_for(line.entry.id, line.entry.text):
        # A formatter may have added escapes before the line was sealed. The id tells.
        plain = _read(_ANY_ESCAPE.sub(r"\1", content), section, entity, list(notes))
        if plain.entry and is_made_for(plain.entry.id, plain.entry.text):
            return plain
    return line


def sealed_comment(content: str, entity: str | None) -> tuple[str, str] | None:
    """Return an entry's comment and the same with up-to-date seals, or None if it needs no change."""
    if not (ours := comment.find_comment(content)) or f"; status: {FORGOTTEN}" in ours[0]:
        return None
    flags = comment.flags_in(ours[0])
    wanted = [flag for flag in flags if not flag.startswith((_EXACT, _HEADING))]
    front = content[: ours.start()]
    as_read = _as_written(front, "", wanted)[0].strip()
    for name, written, in_place in (
        (_EXACT, as_read, front + comment.STAND_IN),
        (_HEADING, entity, ""),
    ):
        in_place = in_place or f"# {written}"
        old = _seal(flags, name)
        if old and written and (spelling.is_intact(written, old) or spelling.restore(in_place, old)):
            wanted.append(name + old)
        elif written and spelling.is_fragile(written if text.LINES in flags else text.unwrap(written)):
            wanted.append(name + spelling.seal(written, in_place))
    return None if wanted == flags else (ours[0], comment.with_flags(ours[0], wanted))


def _read(content: str, section: str, entity: str | None, notes: list[str]) -> ParsedLine:
    fields: dict[str, Any] = {}
    flags: list[str] = []
    if ours := comment.find_comment(content):
        comment.read_comment(ours, fields, notes)
        flags = comment.flags_in(ours[0]) if "text" in ours[0] else []
        if comment.REVISION in flags:
            fields["marks"] = (comment.REVISION,)
        front, added = _as_written(content[: ours.start()], content[ours.end() :], flags)
        if entity and (sealed := _seal(flags, _HEADING)):
            entity = spelling.restore(f"# {entity}", sealed) or entity
    else:
        front, added = _split_at_figures(content)
    if comment.has_stump(front):
        notes.append(_TORN)
    front = figures.read_figures(front.strip(), fields, notes)
    written = (front[tags.read_tags(front, fields, notes) :] + added).strip()

    has_id = "id" in fields
    if written == _TOMBSTONE and _TORN in notes:
        fields["status"], written = FORGOTTEN, ""
    if has_id and fields.get("status") == FORGOTTEN:
        return ParsedLine(Entry("", FORGOTTEN, **fields), True, written, notes)
    if not written:
        return ParsedLine(None, has_id, written, notes)
    if entity:
        fields["entities"] = tuple(dict.fromkeys((entity, *fields.get("entities", ()))))
    entry = Entry(text.read_text(written, flags), section, **fields)
    return ParsedLine(entry if has_id else entry._replace(id=derived_id(entry)), has_id, written, notes)


def _as_written(front: str, added: str, flags: Sequence[str]) -> tuple[str, str]:
    """Return what stands before our comment and after it, without what a formatter has done to it."""
    if flags and (sealed := _seal(flags, _EXACT)):
        if spelling.is_intact(front.strip(), sealed) and not added:
            return front, added
        if original := spelling.restore(front + comment.STAND_IN + added, sealed):
            return original, ""
        if added and (original := spelling.restore(front + comment.STAND_IN, sealed)):
            return original, added
    if "\n" in front and text.LINES not in flags:
        front = _WRAPPING_ESCAPE.sub(r" \1\2\3", front)
    return front, added


def _seal(flags: Sequence[str], name: str) -> str | None:
    return next((flag.removeprefix(name) for flag in flags if flag.startswith(name)), None)


def _split_at_figures(content: str) -> tuple[str, str]:
    """Split off details that someone nested under a first line which ends in figures."""
    if "\n" in content and not figures.find_figures(content.rstrip()):
        first, _, rest = content.partition("\n")
        if figures.find_figures(first.rstrip()):
            return first, "\n" + rest
    return content, ""


def write_entry(entry: Entry, *, bullet: str = "- ", wrapped: str | None = None) -> str:
    """Write the entry's lines, without a summary's heading. `wrapped` is its text as a person laid it out."""
    if entry.status == FORGOTTEN:
        return f"{bullet}{_TOMBSTONE} {comment.write_comment(entry, shown=(), flags=())}\n"
    dated = entry.section in _DATED
    headed = summary_heading(entry) is not None
    written, flags = text.write_text(entry.text)
    if wrapped is not None:
        written, flags = wrapped, []
    shown = ("date",) if dated else figures.SHOWN.get(entry.section, ())
    front = tags.write_tags(entry._replace(entities=entry.entities[1:]) if headed else entry, dated=dated)
    back = f"{figures.write_figures(entry)} {comment.write_comment(entry, shown=shown, flags=flags)}".lstrip()

    # A fence opens only at the start of a line, and nothing may follow the one that closes it.
    before = "\n" if "\n" in written and written.startswith(("```", "~~~")) else " "
    after = "\n" if "\n" in written and (text.LINES in flags or written.endswith(("```", "~~~"))) else " "
    if after == "\n" and written.endswith("|") and back.startswith("("):
        after = "\n\n"  # or the figures would be a row of the table
    content = f"{front}{before if front else ''}{written}{after}{back}"
    is_paragraph = (
        "\n" not in content and content.count("<!--") == 1 and (content[0].isalpha() or content[0] == "{")
    )
    if headed and (not bullet or is_paragraph):
        return content + "\n"
    first, *rest = content.split("\n")
    indent = " " * len(bullet)
    return "".join([f"{bullet}{first}\n", *(f"{indent}{line}\n" if line else "\n" for line in rest)])


def summary_heading(entry: Entry) -> str | None:
    """Return the heading line of an entity summary; None for any other entry."""
    if entry.section != ENTITY_SUMMARIES or not entry.entities:
        return None
    name = entry.entities[0]
    closing = "" if name.rpartition(" ")[2].strip("#") else " #"  # Markdown drops a last word of hashes
    return f"### {name}{closing}\n"
