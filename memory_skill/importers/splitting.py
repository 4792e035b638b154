"""Splits a memory that is past the entry limit, at the most natural places that will do."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from memory_skill.importers.passages import blocks

# Later parts open with the start of the first, so that a part found alone says what it is about.
TITLE_CHARS = 200


def split_text(text: str, limit: int) -> list[str]:
    """Parts of at most `limit` characters, which together hold all of the text, in order."""
    if len(text) <= limit:
        return [text]
    title = text.partition("\n")[0].lstrip("# ")[:TITLE_CHARS]
    room = limit - len(f"{title} (part {len(text)})\n\n")
    cutters = [_at_headings, _at_blocks, _at_lines, _at_words]
    first, *rest = (part.strip("\n") for part in _fit(text, room, cutters) if part.strip())
    return [first.rstrip(), *(f"{title} (part {n})\n\n{part.rstrip()}" for n, part in enumerate(rest, 2))]


def _fit(text: str, limit: int, cutters: Sequence[Callable[[str], list[str]]]) -> list[str]:
    if len(text) <= limit:
        return [text]
    if not cutters:
        return [text[start : start + limit] for start in range(0, len(text), limit)]
    parts = [""]
    for piece in cutters[0](text):
        for small in _fit(piece, limit, cutters[1:]):
            if len(parts[-1]) + len(small) > limit:
                parts.append("")
            parts[-1] += small
    return parts


def _at_headings(text: str) -> list[str]:
    return _before_lines(text, [block.start for block in blocks(text) if block.kind == "heading"])


def _at_blocks(text: str) -> list[str]:
    return _before_lines(text, [block.start for block in blocks(text)])


def _before_lines(text: str, starts: list[int]) -> list[str]:
    lines = _at_lines(text)
    return ["".join(lines[start:end]) for start, end in pairwise([0, *starts, len(lines)])]


def _at_lines(text: str) -> list[str]:
    return re.split(r"(?<=\n)", text)


def _at_words(text: str) -> list[str]:
    return re.split(r"(?<= )", text)
