"""One writer at a time in a scope. The lock is the operating system's, so it dies with its process."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from memory_skill.errors import LockError
from memory_skill.store import files
from memory_skill.store.store import Store

_POLL = 0.01  # seconds; a write holds the lock for about this long

# Git takes an emptied folder for a renamed one, and would move another branch's fragments after it.
_KEEP = "# This file keeps the folder in git when it holds no fragment.\n.lock\n*.tmp\n"


@contextlib.contextmanager
def locked(folder: Path, timeout: float) -> Iterator[None]:
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=timeout, poll_interval=_POLL)
    except Timeout:
        raise LockError(
            f"Another process has held the lock in {folder} for over {timeout:g} s. Nothing was written. "
            "Wait for it or end it, then try again."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def writing(store: Store, timeout: float) -> Iterator[None]:
    """Lock the store, creating it if need be, and clear away what a killed writer left."""
    store.check_writable()
    store.inside(store.pending / ".lock")
    files.make_folder(store.folder, 0o777 if store.boundary else 0o700)
    files.make_folder(store.pending)
    with locked(store.pending, timeout):
        for folder in (store.folder, store.pending):
            for leftover in folder.glob(f".*{files.TEMPORARY}"):
                leftover.unlink()
        if os.path.lexists(leftover := files.temporary_for(store.master)):
            leftover.unlink()
        if not os.path.lexists(keep := store.pending / ".gitignore"):
            files.replace(keep, _KEEP.encode(), expected=None)
        yield
