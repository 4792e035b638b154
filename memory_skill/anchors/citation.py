"""One item of an entry's `files`: a file, a folder, a glob or `path:10-24`."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

_LINES = r"(.+?)(?::|#L)([0-9]{1,9})(?:[-–]L?([0-9]{1,9}))?"  # `#L10-L24` is how GitHub links to lines
_MOST_ALTERNATIVES = 64  # each pair of braces multiplies them


class Citation(NamedTuple):
    path: str  # from the project root, with forward slashes
    lines: tuple[int, int] | None = None  # the first and the last, counted from 1

    @classmethod
    def parse(cls, written: str) -> "Citation":
        lines = None
        if written[-1:].isdigit() and (match := re.fullmatch(_LINES, written)):
            first, last = sorted((int(match[2]), int(match[3] or match[2])))
            written, lines = match[1], (max(first, 1), last)
        return cls(posixpath.normpath(written.replace("\\", "/")), lines)

    def __str__(self) -> str:
        if self.lines is None:
            return self.path
        first, last = self.lines
        return f"{self.path}:{first}" if first == last else f"{self.path}:{first}-{last}"

    @property
    def base(self) -> str:
        """The path; for a glob, the folder above its first wildcard."""
        if not _has_wildcard(self.path):
            return self.path
        parts = self.path.split("/")
        return "/".join(parts[: next(n for n, part in enumerate(parts) if _has_wildcard(part))]) or "."

    def moved_to(self, base: str) -> "Citation":
        return self._replace(path=posixpath.normpath(base + self.path.removeprefix(self.base)))

    def covers(self, path: str) -> bool:
        """Whether `path` is the cited file, lies in the cited folder, or matches the glob."""
        if is_within(path, self.path):
            return True
        if not _has_wildcard(self.path):
            return False
        return any(_matches(pattern.split("/"), path.split("/")) for pattern in _alternatives(self.path))


def parents(path: str, top: str = ".") -> Iterator[str]:
    """Yield the folders above a path and below `top`, nearest first."""
    while (path := posixpath.dirname(path)) and path != top and is_within(path, top):
        yield path


def is_within(path: str, folder: str) -> bool:
    """Whether the path is the folder, or lies in it."""
    if folder == ".":
        return not path.startswith("../")
    return folder == path or path.startswith(folder + "/")


def _has_wildcard(text: str) -> bool:
    """Whether the text is a glob. Brackets alone make none: web frameworks name folders `[id]`."""
    return any(character in text for character in "*?{")


def _alternatives(pattern: str) -> list[str]:
    """Expand braces: `*.{c,h}` is `*.c` and `*.h`."""
    patterns = [""]
    for number, part in enumerate(re.split(r"\{([^{}]*)\}", pattern)):
        choices = part.split(",") if number % 2 else [part]
        patterns = [start + choice for start in patterns for choice in choices][:_MOST_ALTERNATIVES]
    return patterns


def _matches(pattern: list[str], parts: list[str]) -> bool:
    """Whether a glob matches a path. `*` stays in a name, `**` crosses folders, `[id]` matches itself."""
    reached = {0}  # how many of the parts the pattern can have used up so far
    for wanted in pattern:
        if wanted == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            open_places = (n for n in reached if n < len(parts))
            reached = {n + 1 for n in open_places if parts[n] == wanted or fnmatchcase(parts[n], wanted)}
        if not reached:
            return False
    return True
