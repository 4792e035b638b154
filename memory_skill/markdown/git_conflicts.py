"""A file with git's conflict markers: its two versions, and one text that loses nothing of either.

Git leaves the lines that both sides share outside the markers, even in the middle of an entry. So each
version is put together whole before any entry is read from it.
"""

import io
import re
from collections.abc import Callable
from typing import NamedTuple

from memory_skill.markdown.document import Document
from memory_skill.markdown.edit import Edit

_MARKER = re.compile(r"([<|=>])\1{6,8}(?= |\r|\n|\Z)")  # git lengthens those of a merge within a merge
_NEXT = {"": "<", "<": "|=", "|": "=", "=": ">"}


class Stretch(NamedTuple):
    ours: list[str]
    theirs: list[str]  # the same list, outside a conflict


def stretches(text: str) -> list[Stretch]:
    """The text, cut where conflicts begin and end. Markers that make no whole conflict are plain lines."""
    shared: list[str] = []
    found = [Stretch(shared, shared)]
    parts: dict[str, list[str]] = {}  # of the open conflict, each with its marker first
    side = width = ""
    for line in io.StringIO(text, newline=""):
        marker = _MARKER.match(line)
        if marker and marker[1] in _NEXT[side] and (not side or len(marker[0]) == len(width)):
            side, width = marker[1], marker[0]
        if side == ">":
            shared = []
            found += [Stretch(parts["<"][1:], parts["="][1:]), Stretch(shared, shared)]
            side, parts = "", {}
        else:
            (parts.setdefault(side, []) if side else shared).append(line)
    shared += [line for part in parts.values() for line in part]
    return found


def has_conflict(text: str) -> bool:
    return "<<<<<<<" in text and len(stretches(text)) > 1


def versions(text: str) -> tuple[str, str]:
    found = stretches(text)
    return "".join(line for s in found for line in s.ours), "".join(line for s in found for line in s.theirs)


def united(text: str, parse: Callable[[str], Document]) -> str:
    """Our version, with the entries and the prose that only theirs has."""
    theirs = parse(versions(text)[1])
    of_entries = {number for item in theirs.items for number in range(item.start, item.end)}
    of_entries |= {item.heading.start for item in theirs.items if item.heading}
    of_entries |= {heading.start for heading, section in theirs.headings if section}
    ours = parse(_with_their_lines(text, of_entries))
    have = {repr(entry) for entry in ours.entries()}
    edit = Edit(ours)
    edit.insert(entry for entry in theirs.entries() if repr(entry) not in have)
    return edit.text()


def _with_their_lines(text: str, left_out: set[int]) -> str:
    """Their lines wait for the end of an entry of ours that goes on past the conflict."""
    lines: list[str] = []
    waiting: list[str] = []
    position = 0
    for ours, theirs in stretches(text):
        for line in ours:
            if waiting and line.strip() and not line[0].isspace():
                lines, waiting = [*lines, *waiting], []
            lines.append(line)
        if theirs is not ours:
            new = [
                t
                for n, t in enumerate(theirs, position)
                if n not in left_out and (t not in ours or not t.strip())
            ]
            waiting += new if any(map(str.strip, new)) else []
        position += len(theirs)
    return "".join([*lines, *waiting])
