"""The lines of a file as the parser should see them. The file itself keeps every byte."""

import re

_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
_MARKER = re.compile(r"(<{7}|={7}|>{7}|\|{7})(?: |\Z)")


def split_lines(text: str) -> list[str]:
    """Lines without their endings. Unlike `str.splitlines`, only CR and LF end one."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.split("\n")


def is_damaged(text: str) -> bool:
    """Whether the file held NULs, or bytes that are not UTF-8 (they arrive as lone surrogates)."""
    if "\0" in text:
        return True
    try:
        return not text.isascii() and not text.encode()
    except UnicodeEncodeError:
        return True


def mend(text: str) -> str:
    """Read stray bytes as Windows-1252, and drop the NULs of UTF-16 that was appended to UTF-8."""
    return text.translate(_STRAY_BYTES | {0: None})


def blank_frontmatter(lines: list[str]) -> bool:
    """Blank the YAML at the top, whose lists are not entries. Returns whether there was any."""
    if (
        len(lines) < 3
        or lines[0].rstrip() != "---"
        or not re.match(r"[\w\"' -]+:(\s|\Z)|# [^\n]*\Z", lines[1])
    ):
        return False
    end = next((n for n, line in enumerate(lines) if n and line.rstrip() in ("---", "...")), None)
    if end is None or any("<!-- id:" in line for line in lines[:end]):
        return False
    lines[: end + 1] = [""] * (end + 1)
    return True


def blank_conflict_markers(lines: list[str]) -> tuple[list[int], set[int]]:
    """Blank git's markers so that both sides are read.

    Returns the line of each conflict, and the lines that show the common ancestor (`diff3` style).
    """
    conflicts: list[int] = []
    ancestor: set[int] = set()
    side = ""
    for number, line in enumerate(lines):
        marker = line[0] if _MARKER.match(line) else ""
        if marker in ("<", ">") or (marker and side):
            lines[number] = ""
            side = "" if marker == ">" else marker
            if marker == "<":
                conflicts.append(number)
        elif side == "|":
            ancestor.add(number)
    return conflicts, ancestor
