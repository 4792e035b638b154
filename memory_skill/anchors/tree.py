"""The files that citations point into: as they are now, or as they were at a commit.

A citation comes from other people, so no path and no link leads out of the repository or into `.git`.
"""

import os
import posixpath
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from memory_skill.anchors.citation import is_within
from memory_skill.anchors.fingerprint import Fingerprint, of_files
from memory_skill.store import git

_LARGEST_FILE = 8 << 20  # bytes; past this it is data or a build product, and only its size is compared
_NOT_SOURCE = ("__pycache__", "node_modules")  # for a project that has no git to say what it ignores


class OutOfTimeError(Exception):
    """The deadline passed, so there is no verdict."""


class Tree:
    """Paths count from `root`. `ours` are the memory's own, which no folder or glob takes in."""

    revision = "HEAD"  # where its history starts

    def __init__(
        self, root: Path, git_root: Path | None, ours: Sequence[str], deadline: float | None = None
    ) -> None:
        self.root = root
        self.git_root = git_root
        self.ours = ours
        self.deadline = deadline
        self.since = time.time_ns()  # no answer is older than this
        self.seen: set[str] = set()  # every path that an answer has depended on
        self._answers: dict[tuple[str, ...], list[str]] = {}
        self._fingerprints: dict[tuple[str, ...], Fingerprint] = {}

    def admits(self, path: str) -> bool:
        if "\0" in path or os.path.isabs(path) or path.startswith("~"):
            return False
        real, boundary = Path(os.path.realpath(self.root / path)), self.git_root or self.root
        return real.is_relative_to(boundary) and ".git" not in map(
            str.lower, real.relative_to(boundary).parts
        )

    def is_file(self, path: str) -> bool:
        if not self.admits(path):
            return False
        self.seen.add(path)
        return os.path.isfile(self.root / path)

    def read(self, path: str) -> bytes:
        """The content of a path that `is_file`."""
        self._time_left()
        try:
            size = os.path.getsize(self.root / path)
            return b"%d" % size if size > _LARGEST_FILE else (self.root / path).read_bytes()
        except OSError:
            return b""

    def fingerprint(self, *paths: str) -> Fingerprint:
        """Taken once, though many entries may cite one folder."""
        if paths not in self._fingerprints:
            self._fingerprints[paths] = of_files(map(self.read, paths))
        return self._fingerprints[paths]

    def files(self, folder: str = ".") -> list[str]:
        """The files under a folder that git does not ignore."""
        if not self.admits(folder):
            return []
        names = [name for name in self._names(folder) if not self.is_ours(name)]
        self.seen |= {folder, *(above for name in names for above in parents(name, folder))}
        return sorted(set(names))

    def is_ours(self, path: str) -> bool:
        return any(is_within(path, ours) for ours in self.ours)

    def is_ignored(self, path: str) -> bool:
        return bool(self.git("check-ignore", "--", f"./{path}"))

    def changed_since(self, commit: str) -> set[str]:
        """The tracked files that differ from the commit's, those beside the project too."""
        # With --numstat git compares content, and leaves out a file that was only touched.
        counted = self.git("diff-index", "-z", "--numstat", commit, "--")
        return self._from_root(line.split("\t", 2)[2] for line in counted)

    def arrivals_since(self, commit: str) -> list[tuple[str, str]]:
        """Each file that is new since then, after the path that git takes it to have had (or nothing)."""
        fields = iter(self._diff(commit, "--find-renames", "--diff-filter=AR", "--name-status"))
        return [(next(fields) if status[0] == "R" else "", next(fields)) for status in fields]

    def untracked(self) -> list[str]:
        return self.git("ls-files", "-z", "--others", "--exclude-standard")

    def git(self, *arguments: str) -> list[str]:
        """The fields of git's answer, which NULs divide."""
        if self.git_root is None:
            return []
        if arguments not in self._answers:
            left = self._time_left()
            done = git.run(self.root, *arguments, patience=left) if left else git.run(self.root, *arguments)
            self._time_left()
            self._answers[arguments] = [os.fsdecode(field) for field in done.out.split(b"\0") if field]
        return self._answers[arguments]

    def _diff(self, commit: str, *options: str) -> list[str]:
        # Not `git diff`: that may rewrite the index.
        return self.git("diff-index", "-z", "--relative", *options, commit, "--")

    def _names(self, folder: str) -> Iterable[str]:
        if self.git_root:
            listed = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
            yield from self.git(*listed, "--", literal(folder))
            return
        for above, folders, names in os.walk(self.root / folder):
            self._time_left()
            folders[:] = [name for name in folders if name[0] != "." and name not in _NOT_SOURCE]
            yield from (Path(above, name).relative_to(self.root).as_posix() for name in names)

    def _from_root(self, names: Iterable[str]) -> set[str]:
        """Git counts from its own root, which may lie above the project's."""
        if self.git_root is None or self.git_root == self.root:
            return set(names)
        below = self.root.relative_to(self.git_root).as_posix()
        return {posixpath.relpath(f"/{name}", f"/{below}") for name in names}

    def _time_left(self) -> float | None:
        if self.deadline is None:
            return None
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTimeError
        return left


class CommitTree(Tree):
    """The files at a commit. Those that have not changed since are read from the working tree."""

    def __init__(self, now: Tree, commit: str) -> None:
        super().__init__(now.root, now.git_root, now.ours)
        self.revision = commit

    def is_file(self, path: str) -> bool:
        return path in self._listing and (path in self._changed or super().is_file(path))

    def read(self, path: str) -> bytes:
        if path not in self._changed:
            return super().read(path)
        data = git.run(self.root, "cat-file", "blob", f"{self.revision}:./{path}").out
        return b"%d" % len(data) if len(data) > _LARGEST_FILE else data

    def untracked(self) -> list[str]:
        return []

    def _diff(self, commit: str, *options: str) -> list[str]:
        return self.git("diff-tree", "-r", "-z", "--relative", *options, commit, self.revision, "--")

    def _names(self, folder: str) -> Iterable[str]:
        return (name for name in self._listing if is_within(name, folder))

    @cached_property
    def _listing(self) -> set[str]:
        return self._from_root(self.git("ls-tree", "-r", "-z", "--full-tree", "--name-only", self.revision))

    @cached_property
    def _changed(self) -> set[str]:
        return self.changed_since(self.revision)


def literal(path: str) -> str:
    """A path that git will not take for a pattern."""
    return f":(literal){path}"


def parents(path: str, top: str = ".") -> Iterable[str]:
    """The folders above a path and below `top`, nearest first."""
    while (path := posixpath.dirname(path)) and path != top and is_within(path, top):
        yield path
