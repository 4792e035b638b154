"""The top-level blocks of a Markdown text, and finding them in a file of the plain form that we write."""

import re
from typing import NamedTuple

ITEM, HEADING, PARAGRAPH, COMMENT, RULE, OTHER = "item", "heading", "paragraph", "comment", "rule", "other"

_HEADING = re.compile(r"(#{1,6}) ([A-Za-z]+(?: [A-Za-z]+)*)")


class Block(NamedTuple):
    kind: str
    start: int
    end: int  # past the last line, blank lines included
    level: int = 0  # of a heading
    title: str = ""


def opens_item(line: str) -> bool:
    """Tell whether a line is a bullet in the first column, with its text at the usual indent."""
    return line.startswith("- ") and line[2:3] not in " \t-"


def plain_blocks(lines: list[str]) -> list[Block] | None:
    """Return the blocks of a text that has only bullets, and headings and comments of one line. Else None.

    Most files are so, and to import a Markdown parser for them would add a sixth to the time of a write.
    """
    blocks: list[Block] = []
    for number, line in enumerate(lines):
        if opens_item(line):
            blocks.append(Block(ITEM, number, number + 1))
        elif blocks and blocks[-1].kind == ITEM and (line in ("", " ") or line.startswith("  ")):
            blocks[-1] = Block(ITEM, blocks[-1].start, number + 1)
        elif line.startswith("<!--") and "-->" in line:
            blocks.append(Block(COMMENT, number, number + 1))
        elif heading := _HEADING.fullmatch(line):
            blocks.append(Block(HEADING, number, number + 1, len(heading[1]), heading[2]))
        elif line.strip(" "):
            return None
    return blocks
