"""A memory file: which of its lines are entries, and of which section."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory_skill.errors import FormatError
from memory_skill.markdown import cleanup
from memory_skill.markdown.blocks import COMMENT, HEADING, ITEM, PARAGRAPH, Block, split_blocks
from memory_skill.markdown.comment import find_comment
from memory_skill.markdown.entry import Reading, read_entry
from memory_skill.model import CONTEXTS, ENTITY_SUMMARIES, FORGOTTEN, SECTIONS, Entry, Problem

FORMAT = 1
FORMAT_COMMENT = f"<!-- memory-skill format: {FORMAT} -->\n"
_FORMAT = re.compile(r"\s*<!--\s*memory-skill(?::begin)? format:\s*([0-9]{1,9})")
_BULLET = re.compile(r" {0,3}(?:[-*+]|\d{1,9}[.)])(?: {1,4}(?! )|[ \t]|\Z)")
_ALMOST_A_BULLET = re.compile(r"[•·–—]\s|[-*+]\xa0|-[*\[{\w]")


class Item(NamedTuple):
    """The lines of one entry, not yet read."""

    start: int
    end: int
    section: str
    content: str  # without marker and indent
    bullet: str  # the marker with the space around it; empty for a summary's paragraphs
    heading: Block | None = None  # the entity's heading, for a summary
    ancestor: bool = False  # in the base part of a merge conflict, so not a memory

    def read(self) -> Reading:
        return read_entry(self.content, self.section, self.heading and " ".join(self.heading.title.split()))


def title(section: str) -> str:
    return section.replace("_", " ").title()


class Document:
    """`section` is that of bullets under no section heading; None where those are prose, as in the master."""

    def __init__(self, text: str, section: str | None, name: str = "") -> None:
        self.text = text
        self.section = section
        self.name = name
        self.items: list[Item] = []
        self.headings: list[tuple[Block, str | None]] = []  # each with the section that it names
        self.problems: list[Problem] = []
        self.has_prose = False
        self.lines, self._ancestor = self._clean(text)
        self.blocks, self.unclosed = split_blocks(self.lines)
        for number in self.unclosed:
            self._report("unclosed", number, "this fence or comment never closes; close it")
        self._walk()

    def readings(self) -> Iterator[tuple[Item, Entry, Reading]]:
        """Every item that holds an entry."""
        for item in self.items:
            if not item.ancestor and (reading := item.read()).entry:
                yield item, reading.entry, reading

    def entries(self) -> list[Entry]:
        return [entry for _, entry, _ in self.readings()]

    def _clean(self, text: str) -> tuple[list[str], set[int]]:
        lines = cleanup.split_lines(text)
        if cleanup.is_damaged(text):
            first = next(number for number, line in enumerate(lines) if cleanup.is_damaged(line))
            self._report("encoding", first, "not UTF-8, so read as Windows-1252; save the file as UTF-8")
            lines = [cleanup.mend(line) for line in lines]
        self.has_prose = cleanup.blank_frontmatter(lines)
        if "<<<<<<<" not in text and ">>>>>>>" not in text:
            return lines, set()
        conflicts, ancestor = cleanup.blank_conflict_markers(lines)
        for number in conflicts:
            self._report("conflict", number, "unresolved git conflict; both sides are read")
        return lines, ancestor

    def _walk(self) -> None:
        section, level = self.section, 0
        entity: Block | None = None
        open_summary = False  # whether the next block continues the last item
        for block in self.blocks:
            if block.kind == HEADING:
                section, level, entity = self._enter(block, section, level)
                open_summary = False
            elif entity and (block.kind != COMMENT or find_comment(self.lines[block.start])):
                open_summary = self._add_summary(block, entity, open_summary)
            elif block.kind == ITEM and section:
                self.items.append(self._bullet(block, section))
            else:
                self._pass_over(block, section)
                open_summary = False

    def _enter(self, heading: Block, section: str | None, level: int) -> tuple[str | None, int, Block | None]:
        """Return the section under this heading, the level that named it, and the entity's heading."""
        named = "_".join(re.findall(r"[^\W_]+", heading.title.lower()))
        own = (CONTEXTS, FORGOTTEN) if self.section else ()
        in_summaries = section == ENTITY_SUMMARIES and heading.level > (level or 2)
        if named in (*SECTIONS, *own) and not in_summaries:
            self.headings.append((heading, named))
            return named, heading.level, None
        self.headings.append((heading, None))
        if heading.level <= level:
            section, level = self.section, 0
        if section == ENTITY_SUMMARIES and heading.level > 1 and heading.title:
            return section, level, heading
        self.has_prose = True
        return section, level, None

    def _bullet(self, block: Block, section: str, entity: Block | None = None) -> Item:
        first = self.lines[block.start]
        marker = _BULLET.match(first)
        bullet = marker[0] if marker else ""
        content = [first[len(bullet) :]]
        for line in self.lines[block.start + 1 : block.end]:
            # Markdown would pull these into the bullet, but the person meant them to stand after it.
            if line[:1] == "|" or (line[:1].strip() and content[-1].endswith("-->")):
                self.has_prose = True
                break
            indent = 1 if line[:1] == "\t" else min(len(bullet), len(line) - len(line.lstrip(" ")))
            content.append(line[indent:])
        while len(content) > 1 and not content[-1].strip():
            content.pop()
        end = block.start + len(content)
        return Item(
            block.start, end, section, "\n".join(content), bullet, entity, block.start in self._ancestor
        )

    def _add_summary(self, block: Block, entity: Block, is_open: bool) -> bool:
        """Under an entity's heading, all up to our comment is one entry. Returns whether it is still open."""
        if block.kind == ITEM and not is_open:
            item = self._bullet(block, ENTITY_SUMMARIES, entity)
            if find_comment(item.content):
                self.items.append(item)
                return False
        start = self.items.pop().start if is_open else block.start
        for number in range(block.start, block.end):
            closes = bool(find_comment(self.lines[number]))
            if closes or number == block.end - 1:
                if content := "\n".join(self.lines[start : number + 1]).rstrip():
                    end = start + content.count("\n") + 1
                    self.items.append(
                        Item(start, end, ENTITY_SUMMARIES, content, "", entity, start in self._ancestor)
                    )
                start, is_open = number + 1, bool(content) and not closes
        return is_open

    def _pass_over(self, block: Block, section: str | None) -> None:
        stamp = _FORMAT.match(self.lines[block.start]) if block.kind == COMMENT else None
        if stamp and int(stamp[1]) > FORMAT:
            raise FormatError(
                f"{self.name or 'This file'} is in format {stamp[1]}, and this version of memory-skill "
                f"reads format {FORMAT}. Upgrade memory-skill."
            )
        self.has_prose = self.has_prose or not stamp
        for number in range(block.start, block.end) if section else ():
            line = self.lines[number]
            if "<!-- id:" in line or (block.kind == PARAGRAPH and _ALMOST_A_BULLET.match(line)):
                self._report(
                    "malformed", number, "looks like an entry, but is not a bullet (`- `) of its own"
                )

    def _report(self, kind: str, number: int, message: str) -> None:
        self.problems.append(Problem(kind, message, self.name, number + 1))
