"""Git processes that stay and answer many questions, where one for each would take minutes."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, cast

from memory_skill.store import git


class Running:
    """One git command, started at its first use, and again if it has ended. Close it."""

    def __init__(self, folder: Path, *arguments: str) -> None:
        self._folder = folder
        self._arguments = arguments
        self._process: Popen[bytes] | None = None
        self._unread = b""

    def send(self, question: bytes) -> None:
        """Write to its input. If git has ended, the answer is empty."""
        with contextlib.suppress(OSError):
            if (process := self._started()) and process.stdin:
                process.stdin.write(question)
                process.stdin.flush()

    def field(self, end: bytes = b"\0") -> bytes | None:
        """Return the output up to the next `end`, or None when git has ended."""
        while end not in self._unread:
            if not self._read_more(0):
                return None
        field, _, self._unread = self._unread.partition(end)
        return field

    def read(self, size: int) -> bytes | None:
        """Return the next bytes of the output, or None when git has ended."""
        if len(self._unread) < size and not self._read_more(size - len(self._unread)):
            return None
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    @contextlib.contextmanager
    def patience(self, seconds: float | None = None) -> Iterator[None]:
        """End git if the block takes longer than this."""
        process = self._started()
        timer = threading.Timer(seconds or git.PATIENCE, process.kill if process else tuple)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def close(self) -> None:
        """End the process."""
        process, self._process, self._unread = self._process, None, b""
        if process:
            with contextlib.suppress(OSError), process:
                process.kill()

    def _started(self) -> Popen[bytes] | None:
        if self._process is None:
            line = git.command_line(self._folder, *self._arguments)
            with contextlib.suppress(OSError):
                if isinstance(line, git.CommandLine):
                    self._process = Popen(
                        line.words, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=line.environ
                    )
        return self._process

    def _read_more(self, size: int) -> bool:
        """Read this much, or with 0 whatever has come. Returns False, and closes, if git ends first."""
        more = b""
        if self._process:
            stream = cast(IO[bytes], self._process.stdout)
            more = stream.read(size) if size else stream.read1()  # type: ignore[attr-defined]
        self._unread += more
        if not (complete := len(more) >= max(size, 1)):
            self.close()
        return complete


class Objects(Running):
    """The files of any commit."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "cat-file", "--batch")

    def content(self, name: str) -> bytes | None:
        """Return a file by its object id, or as `REVISION:./path`. None if git has no such file."""
        if "\n" in name:
            return None
        with self.patience():
            self.send(os.fsencode(name) + b"\n")
            *_, kind, size = (b"", b"", *(self.field(b"\n") or b"").split(b" "))
            data = self.read(int(size) + 1) if size.isdigit() else None
        return data[:-1] if data and kind == b"blob" else None


class Ignored(Running):
    """Git's rules on what to ignore."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "check-ignore", "-z", "--stdin", "--verbose", "--non-matching")

    def holds(self, path: str) -> bool:
        """Whether git ignores this path, which counts from the folder and need not exist."""
        with self.patience():
            self.send(os.fsencode(f"./{path}") + b"\0")
            _source, _line, pattern, _path = (self.field() for _ in range(4))
        return bool(pattern and not pattern.startswith(b"!"))
