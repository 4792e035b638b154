"""Changes to a memory file. They splice: every line that they do not name survives exactly."""

import io
import re
from collections.abc import Iterable, Sequence

from memory_skill.markdown.blocks import HEADING
from memory_skill.markdown.document import FORMAT_COMMENT, Document, Item, title
from memory_skill.markdown.entry import summary_heading, write_entry
from memory_skill.model import Entry


def line_ending(text: str) -> str:
    match = re.search(r"\r\n|\r|\n", text)
    return match[0] if match else "\n"


def write_document(entries: Iterable[Entry]) -> str:
    """A new file that holds these entries, in this order, under their section headings."""
    parts = [f"\n## {title(section)}\n\n{_write(group)}" for section, group in _by_section(entries).items()]
    return FORMAT_COMMENT + "".join(parts)


class Edit:
    """Collects changes to one document; `text` makes them."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._replaced: dict[int, tuple[int, str]] = {}  # first line: (end, new lines)
        self._inserted: dict[int, str] = {}  # new lines to go before this line
        self._removed: set[int] = set()

    def remove(self, item: Item) -> None:
        self._removed.add(item.start)
        self.remove_lines(item.start, item.end)

    def remove_lines(self, start: int, end: int) -> None:
        self._replaced[start] = (end, "")

    def replace(self, item: Item, entry: Entry) -> None:
        """Write `entry` in the item's place, with the person's marker and wrapping if those read the same."""
        if (summary_heading(entry) or "")[4:-1] != (item.heading.title if item.heading else ""):
            self.remove(item)
            self.insert([entry])
            return
        written = write_entry(entry, bullet=item.bullet, wrapped=item.read().written)
        heading = f"## {title(entry.section)}\n{summary_heading(entry) or ''}"
        if Document(heading + written, entry.section).entries() != [entry]:
            written = write_entry(entry, bullet=item.bullet.expandtabs(4) or "- ")
        self._replaced[item.start] = (item.end, written)

    def insert(self, entries: Iterable[Entry]) -> None:
        """Each goes before the first entry of its section that is not newer. Equal dates keep this order."""
        for section, group in _by_section(entries).items():
            items = [item for item in self.document.items if item.section == section and not item.ancestor]
            group.sort(key=lambda entry: entry.date or "", reverse=True)
            if not items:
                self._open_section(section, group)
                continue
            position = 0
            for entry in group:
                while position < len(items) and _date(items[position]) > (entry.date or "9"):
                    position += 1
                self._insert_beside(entry, items[min(position, len(items) - 1)], before=position < len(items))

    def text(self) -> str:
        raw = io.StringIO(self.document.text, newline="").readlines()
        newline = line_ending(self.document.text)
        replaced = self._replaced | self._emptied_headings()
        pieces: list[str] = []
        position = 0
        for number in sorted({*replaced, *self._inserted}):
            pieces += raw[position:number]
            end, written = replaced.get(number, (number, ""))
            if new := self._inserted.get(number, "") + written:
                if pieces and not pieces[-1].endswith(("\n", "\r")):
                    pieces.append(newline)
                pieces.append(new.replace("\n", newline))
            elif not (pieces and pieces[-1].strip()) and end < len(raw) and not raw[end].strip():
                end += 1  # one blank line is enough where something stood between two
            position = max(position, end)
        return "".join(pieces + raw[position:])

    def _emptied_headings(self) -> dict[int, tuple[int, str]]:
        """The headings of entities whose last summary is removed."""
        summaries = [
            (item.heading, item.start in self._removed) for item in self.document.items if item.heading
        ]
        kept = {heading for heading, removed in summaries if not removed}
        return {heading.start: (heading.end, "") for heading, _ in summaries if heading not in kept}

    def _insert_beside(self, entry: Entry, item: Item, *, before: bool) -> None:
        bullet = item.bullet if re.fullmatch(r" *[-*+] +", item.bullet) else _indent(item.bullet) + "- "
        written = _write([entry], bullet)
        if summary_heading(entry) and not item.heading:
            # A heading would claim the plain bullets below it, so it goes after the last of them.
            last = [other for other in self.document.items if other.section == item.section][-1]
            self._add(last.end, "\n" + _write([entry]))
        elif item.heading:
            self._add(
                *((item.heading.start, _write([entry]) + "\n") if before else (item.end, "\n" + written))
            )
        else:
            self._add(item.start if before else item.end, written)

    def _open_section(self, section: str, entries: Sequence[Entry]) -> None:
        document = self.document
        heading = next((block for block, named in document.headings if named == section), None)
        starts = [block.start for block in document.blocks if block.kind == HEADING]
        end = next((start for start in starts if heading and start > heading.start), len(document.lines))
        # Our comment or fence would close one that was left open, and so hide the entry inside it.
        if document.unclosed and document.unclosed[0] < end:
            end = document.unclosed[0]
            heading = heading if heading and heading.start < end else None
        following = "\n" if end < len(document.lines) and document.lines[end - 1].strip() else ""
        while end and not document.lines[end - 1].strip():
            end -= 1
        opening = "" if heading else f"## {title(section)}\n\n"
        self._add(end, ("\n" if end else "") + opening + _write(entries) + following)

    def _add(self, number: int, written: str) -> None:
        self._inserted[number] = self._inserted.get(number, "") + written


def _by_section(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    sections: dict[str, list[Entry]] = {}
    for entry in entries:
        sections.setdefault(entry.section, []).append(entry)
    return sections


def _write(entries: Sequence[Entry], bullet: str = "- ") -> str:
    bullets = [write_entry(entry, bullet=bullet) for entry in entries if not summary_heading(entry)]
    summaries = [heading + write_entry(entry) for entry in entries if (heading := summary_heading(entry))]
    return "\n".join(filter(None, ["".join(bullets), *summaries]))


def _date(item: Item) -> str:
    entry = item.read().entry
    return (entry and entry.date) or ""


def _indent(bullet: str) -> str:
    return bullet[: len(bullet) - len(bullet.lstrip(" "))]
