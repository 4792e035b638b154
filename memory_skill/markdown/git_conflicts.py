"""The versions in a file with git's conflict markers.

Git leaves the lines that both sides share outside the markers, even in the middle of an entry. So each
version is put together whole before any entry is read from it.
"""

import io
import re

_MARKER = re.compile(r"([<|=>])\1{6,8}(?= |\r|\n|\Z)")  # git lengthens those of a merge within a merge
_NEXT = {"": "<", "<": "|=", "|": "=", "=": ">"}


def has_conflict(text: str) -> bool:
    return "<<<<<<<" in text and versions(text)[0] != text


def versions(text: str) -> tuple[str, str]:
    """Return our version and theirs. Markers that make no whole conflict are plain lines."""
    return _version(text, "<"), _version(text, "=")


def ancestor(text: str) -> str:
    """Return the common ancestor, as far as the markers show it. Only the `diff3` style does."""
    return _version(text, "|")


def _version(text: str, wanted: str) -> str:
    lines: list[str] = []
    parts: dict[str, list[str]] = {}  # of the open conflict, each with its marker first
    side = width = ""
    for line in io.StringIO(text, newline=""):
        marker = _MARKER.match(line)
        if marker and marker[1] in _NEXT[side] and (not side or len(marker[0]) == len(width)):
            side, width = marker[1], marker[0]
        if side == ">":
            lines += parts.get(wanted, [])[1:]
            side, parts = "", {}
        else:
            (parts.setdefault(side, []) if side else lines).append(line)
    return "".join([*lines, *(line for part in parts.values() for line in part)])
