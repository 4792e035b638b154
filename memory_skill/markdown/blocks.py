"""The top-level blocks of a Markdown text, as markdown-it-py sees them.

Three departures from CommonMark keep one bad line from hiding the rest of a file: a fence or comment
that never closes is a paragraph, HTML other than a comment is a paragraph, and so is very deep nesting.
"""

import re
from functools import cache
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence, html_block, paragraph
from markdown_it.token import Token

ITEM, HEADING, PARAGRAPH, COMMENT, OTHER = "item", "heading", "paragraph", "comment", "other"
_KINDS = {"heading_open": HEADING, "paragraph_open": PARAGRAPH, "html_block": COMMENT}
_INTERRUPTS = ["paragraph", "blockquote", "list"]

_DEEPEST = 8  # at its own limit of 20, markdown-it drops the rest of the text
_CHECKED = 3  # bullets at the start of a run that markdown-it still sees: a header comment may end in one


class Block(NamedTuple):
    kind: str
    start: int
    end: int  # past the last line, blank lines included
    level: int = 0  # of a heading
    title: str = ""


def split_blocks(lines: list[str], *, shortcut: bool = True) -> tuple[list[Block], list[int]]:
    """Return the blocks, and the lines that open a fence or a comment that never closes.

    A dash in the first column that follows a top-level bullet always opens another. So the parser
    sees only both ends of a long run of such bullets, which makes a large file ten times quicker.
    """
    runs = _runs(lines) if shortcut else []
    kept: list[int] = []
    position = 0
    for run in runs:
        kept += range(position, run[_CHECKED])
        position = run[-1]
    kept += range(position, len(lines))

    found, unclosed = _parse([lines[number] for number in kept])
    kept.append(len(lines))
    blocks = [block._replace(start=kept[block.start], end=kept[block.end - 1] + 1) for block in found]
    items = {block.start for block in blocks if block.kind == ITEM}
    if any(run[_CHECKED - 1] not in items for run in runs):
        return split_blocks(lines, shortcut=False)
    for run in runs:
        blocks += [Block(ITEM, run[i], run[i + 1]) for i in range(_CHECKED, len(run) - 1)]
    return sorted(blocks, key=lambda block: block.start), [kept[number] for number in unclosed]


def _runs(lines: list[str]) -> list[list[int]]:
    """The first lines of bullets that have only blank and indented lines between them."""
    runs: list[list[int]] = [[]]
    for number, line in enumerate(lines):
        if line.startswith("- ") and line[2:3] not in " \t-":
            runs[-1].append(number)
        elif line and runs[-1] and not line.startswith("  "):
            runs.append([])
    return [run for run in runs if len(run) > _CHECKED + 1]


def _parse(lines: list[str]) -> tuple[list[Block], list[int]]:
    env: dict[str, Any] = {"unclosed": set(), "closers": _closers(lines)}
    tokens: list[Token] = []
    parser = _parser()
    parser.block.parse("\n".join(lines) + "\n", parser, env, tokens)
    blocks = []
    for number, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = token.map[0], min(token.map[1], len(lines))
        if token.type == "list_item_open" and token.level == 1:
            blocks.append(Block(ITEM, start, end))
        elif token.type == "heading_open" and token.level == 0:
            blocks.append(Block(HEADING, start, end, int(token.tag[1]), tokens[number + 1].content))
        elif token.level == 0 and not token.type.endswith("list_open"):
            blocks.append(Block(_KINDS.get(token.type, OTHER), start, end))
    return blocks, sorted(env["unclosed"])


def _closers(lines: list[str]) -> dict[str, int]:
    """The last line on which each closing mark (```, ~~~~, -->) stands."""
    closers = {}
    for number, line in enumerate(lines):
        if "-->" in line:
            closers["-->"] = number
        elif mark := re.fullmatch(r" {0,3}(`{3,}|~{3,})[ \t]*", line):
            closers[mark[1]] = number
    return closers


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").disable("reference")
    parser.block.ruler.before("code", "too_deep", _too_deep)
    parser.block.ruler.at("fence", _closed_fence, {"alt": _INTERRUPTS})
    parser.block.ruler.at("html_block", _closed_comment, {"alt": _INTERRUPTS})
    return parser


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= _DEEPEST and paragraph(state, start, end, silent)


def _closed_fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not fence(state, start, end, True):
        return False
    if state.level == 0:
        line = _line(state, start)
        mark = line[: len(line) - len(line.lstrip(line[0]))]
        if not any(last > start and other.startswith(mark) for other, last in state.env["closers"].items()):
            state.env["unclosed"].add(start)
            return False
    return fence(state, start, end, silent)


def _closed_comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not _line(state, start).startswith("<!--"):
        return False
    if state.level == 0 and state.env["closers"].get("-->", -1) < start:
        state.env["unclosed"].add(start)
        return False
    return html_block(state, start, end, silent)


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]
