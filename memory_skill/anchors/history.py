"""Which files came, went and were renamed, newest first. One git process tells it all."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from memory_skill.anchors.citation import is_within, parents
from memory_skill.store.git_batch import Running

CHANGES = ("-z", "--relative", "--find-renames", "--diff-filter=ADR", "--name-status")

# A path that never existed costs a walk this long. What went before that is looked for by its content.
_MOST_COMMITS = 5_000
_COMMIT = "\x01"

Change = tuple[str, str]  # the old path and the new. A new file has no old one, and a deleted no new one


class History:
    """The changes up to a revision, in steps: first those that are not committed, then one a commit.

    The log is read only as far back as a question needs.
    """

    def __init__(self, root: Path, revision: str, uncommitted: Iterable[Change]) -> None:
        options = (f"--max-count={_MOST_COMMITS}", "--no-merges", "--format=%x01", *CHANGES)
        self._log = Running(root, "log", *options, revision, "--")
        self._unread = _commits(self._log)
        self._steps: list[list[Change]] = []
        self._went: dict[str, int] = {}  # for each file and folder, the newest step that took from it
        self._renames: dict[str, list[tuple[int, str]]] = {}  # for each file, newest first
        self._add(list(uncommitted))
        self._is_read = False

    def step_that_took(self, path: str, patience: float | None) -> int | None:
        """Return the step in which a file or folder went, if history tells."""
        if path not in self._went and not self._is_read:
            with self._log.patience(patience):
                while path not in self._went and not self._is_read:
                    self._is_read = (changes := next(self._unread, None)) is None
                    self._add(changes or [])
        return self._went.get(path)

    def moves(self, path: str, step: int) -> Iterator[Change]:
        """Yield each file at or under the path that a step renamed, with the name that it has by now."""
        inside = [path] if path in self._renames else [old for old, _ in self._steps[step]]
        for old in inside:
            if is_within(old, path) and (new := self._followed(old, step)) != old:
                yield old, new

    def arrivals(self, step: int) -> list[str]:
        """Return the files that came in this step or later."""
        return [new for changes in self._steps[: step + 1] for _, new in changes if new]

    def close(self) -> None:
        """End git's process."""
        self._log.close()

    def _followed(self, path: str, step: int) -> str:
        while later := [rename for rename in self._renames.get(path, ()) if rename[0] <= step]:
            step, path = later[-1][0] - 1, later[-1][1]
        return path

    def _add(self, changes: list[Change]) -> None:
        for old, new in changes:
            for path in (old, *parents(old)) if old else ():
                self._went.setdefault(path, len(self._steps))
            if old and new:
                self._renames.setdefault(old, []).append((len(self._steps), new))
        self._steps.append(changes)


def read_changes(fields: Iterable[str]) -> Iterator[Change]:
    """Yield the changes in what git prints for `CHANGES`, up to the start of the next commit."""
    rest = iter(fields)
    for status in rest:
        if (kind := status.strip("\n")[:1]) == _COMMIT:
            return
        path = next(rest, "")
        yield ("", path) if kind == "A" else (path, next(rest, "") if kind == "R" else "")


def _commits(log: Running) -> Iterator[list[Change]]:
    """Yield each commit's changes. Every commit in this log has some."""
    fields = map(os.fsdecode, iter(log.field, None))
    next(fields, None)
    while changes := list(read_changes(fields)):
        yield changes
