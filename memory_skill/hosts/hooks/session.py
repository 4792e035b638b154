"""What hooks know of a session: empty marker files, named for ids and checksums, never holding text.

Hooks run side by side, and one may be wired twice. Creating a file is a race that exactly one of them wins.
"""

import contextlib
import os
import time
from pathlib import Path

from memory_skill.hosts.hooks.call import Call
from memory_skill.store.places import checksum
from memory_skill.workspace.workspace import Workspace

SHOWN = "shown-"  # starts the marks of what is in the model's context

_TWIN = "twin-"
_TWIN_SECONDS = 2  # a hook that is wired twice starts twice within this time
_KEEP_SECONDS = 30 * 24 * 3600  # as long as Claude Code keeps a session that can be resumed


class Session:
    """One with no id, or whose folder cannot be written, remembers nothing.

    A subagent has a context of its own, so what it was shown does not count for the agent that started it.
    """

    def __init__(self, workspace: Workspace, call: Call) -> None:
        self._all = workspace.state / "sessions"
        name = f"{call.host}-{checksum(call.session + call.subagent)}"
        self._folder = self._all / name if call.session else None

    def claim(self, mark: str, *, if_unknown: bool = True) -> bool:
        """Whether this is the first time. `if_unknown` is the answer when that cannot be recorded."""
        try:
            os.close(os.open(self._writable(mark), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except FileExistsError:
            return False
        except OSError:
            return if_unknown
        return True

    def claim_briefly(self, content: str) -> bool:
        """Whether no twin of this hook has just handled the same content."""
        if self._folder is None:
            return True
        name, now = f"{_TWIN}{checksum(content)}-", time.time()
        period = int(now // _TWIN_SECONDS)
        with contextlib.suppress(OSError):
            if now - (self._folder / f"{name}{period - 1}").stat().st_mtime < _TWIN_SECONDS:
                return False
        return self.claim(f"{name}{period}")

    def has(self, mark: str) -> bool:
        return self._folder is not None and os.path.exists(self._folder / mark)

    def marks(self, prefix: str) -> list[str]:
        """What follows the prefix, in each mark that has it."""
        with contextlib.suppress(OSError):
            names = os.listdir(self._folder) if self._folder else []
            return sorted(name.removeprefix(prefix) for name in names if name.startswith(prefix))
        return []

    def release(self, prefix: str) -> list[str]:
        """Remove the marks with this prefix. Of two hooks that do so at once, each gets different ones."""
        released = []
        for name in self.marks(prefix):
            with contextlib.suppress(OSError):
                self._writable(prefix + name).unlink()
                released.append(name)
        return released

    def remove_brief_claims(self) -> None:
        """All but those that a twin may still look for."""
        period = int(time.time() // _TWIN_SECONDS)
        for name in self.marks(_TWIN):
            if not name.endswith((f"-{period - 1}", f"-{period}", f"-{period + 1}")):
                with contextlib.suppress(OSError):
                    self._writable(_TWIN + name).unlink()

    def remove_old_sessions(self) -> None:
        with contextlib.suppress(OSError):
            for folder in self._all.iterdir():
                with contextlib.suppress(OSError):
                    if time.time() - folder.lstat().st_mtime > _KEEP_SECONDS and not folder.is_symlink():
                        for mark in folder.iterdir():
                            mark.unlink()
                        folder.rmdir()

    def _writable(self, mark: str) -> Path:
        if self._folder is None:
            raise FileNotFoundError("The host named no session.")
        if not self._folder.is_dir():
            os.makedirs(self._folder, 0o700, exist_ok=True)
        return self._folder / mark
