"""One entry to Markdown and back: tags, text, figures, comment."""

from typing import Any, NamedTuple

from memory_skill.markdown import comment, figures, tags, text
from memory_skill.markdown.ids import derived_id
from memory_skill.model import ENTITY_SUMMARIES, EXPERIENCES, FORGOTTEN, REFLECTIONS, Entry

_DATED = (EXPERIENCES, REFLECTIONS)  # these show their date first
_TOMBSTONE = "*(forgotten)*"


class ParsedLine(NamedTuple):
    entry: Entry | None  # None when there is no text
    has_id: bool  # whether the id is written down, or derived
    written: str  # the text as it stands in the file
    notes: list[str]  # what could not be understood; it stays in the text


def read_entry(content: str, section: str, entity: str | None = None) -> ParsedLine:
    """Read a bullet without its marker and indent. `entity` is the heading that a summary stands under."""
    fields: dict[str, Any] = {}
    notes: list[str] = []
    flags: list[str] = []
    if ours := comment.find_comment(content):
        flags = comment.read_comment(ours, fields, notes)
        front, added = content[: ours.start()], content[ours.end() :]
    else:
        front, added = _split_at_figures(content)
    front = figures.read_figures(front.strip(), fields, notes)
    written = (front[tags.read_tags(front, fields, notes) :] + added).strip()

    has_id = "id" in fields
    if has_id and fields.get("status") == FORGOTTEN:
        return ParsedLine(Entry("", FORGOTTEN, **fields), True, written, notes)
    if not written:
        return ParsedLine(None, has_id, written, notes)
    if entity:
        fields["entities"] = tuple(dict.fromkeys((entity, *fields.get("entities", ()))))
    entry = Entry(text.read_text(written, flags), section, **fields)
    return ParsedLine(entry if has_id else entry._replace(id=derived_id(entry)), has_id, written, notes)


def _split_at_figures(content: str) -> tuple[str, str]:
    """Figures close the text, or the line before the details that someone nested under it."""
    if "\n" in content and not figures.find_figures(content.rstrip()):
        first, _, rest = content.partition("\n")
        if figures.find_figures(first.rstrip()):
            return first, "\n" + rest
    return content, ""


def write_entry(entry: Entry, *, bullet: str = "- ", wrapped: str | None = None) -> str:
    """The entry's lines, without a summary's heading. `wrapped` is its text as a person laid it out."""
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
    content = f"{front}{before if front else ''}{written}{after}{back}"
    if headed and (not bullet or ("\n" not in content and (content[0].isalpha() or content[0] == "{"))):
        return content + "\n"
    first, *rest = content.split("\n")
    indent = " " * len(bullet)
    return "".join([f"{bullet}{first}\n", *(f"{indent}{line}\n" if line else "\n" for line in rest)])


def summary_heading(entry: Entry) -> str | None:
    """The heading line of an entity summary; None for any other entry."""
    if entry.section != ENTITY_SUMMARIES or not entry.entities:
        return None
    name = entry.entities[0]
    closing = "" if name.rpartition(" ")[2].strip("#") else " #"  # Markdown drops a last word of hashes
    return f"### {name}{closing}\n"
