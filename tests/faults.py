"""Child processes that meet kills, full disks and file modes. The source has no hooks for any of this."""

import contextlib
import ctypes
import errno
import itertools
import os
import pickle
import signal
import sqlite3
import stat
import sys
import traceback
import warnings
from typing import Any, NamedTuple

import pytest

# THOROUGH=1 tests/run tries every fault on every verb, and fuzzes for longer. It takes several minutes.
THOROUGH = bool(os.environ.get("THOROUGH"))

KILL, DISK_FULL, DENIED = "kill", "disk-full", "denied"
_CHANGES = ("os.rename", "os.remove", "os.link", "os.mkdir", "os.chmod", "os.chown")
_NEEDS_SPACE = ("create", "fsync", "os.link", "os.mkdir", "os.rename")


class Ended(NamedTuple):
    value: Any = None
    error: BaseException | None = None
    warnings: tuple[str, ...] = ()
    killed: bool = False

    def result(self):
        assert not self.killed
        if self.error:
            raise self.error
        return self.value


class Child:
    """Runs `work` in a fork of this process, which starts at once and has all that is imported."""

    def __init__(self, work):
        if not hasattr(os, "fork"):
            pytest.skip("needs fork")
        reader, writer = os.pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # xdist has a thread
            self.pid = os.fork()
        if self.pid == 0:
            try:
                with open(writer, "wb") as stream:
                    pickle.dump(_attempt(work), stream)
            finally:
                os._exit(0)
        os.close(writer)
        self._reader = reader

    def wait(self):
        with open(self._reader, "rb") as stream:
            data = stream.read()
        _, status = os.waitpid(self.pid, 0)
        return Ended(killed=True) if os.WIFSIGNALED(status) else pickle.loads(data)


def _attempt(work):
    value = error = None
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            value = work()
        except Exception as raised:
            error = raised
            error.add_note(traceback.format_exc())
    return Ended(value, error, tuple(str(w.message) for w in caught if w.category is not ResourceWarning))


def in_child(*steps):
    """Take the steps in a child, and return how the last one ended."""
    return Child(lambda: [step() for step in steps][-1]).wait()


def unprivileged(work):
    """Run `work` where file modes bite. Root stays the owner of its files, but gives up its capabilities."""
    if os.name == "posix" and os.geteuid() == 0 and sys.platform != "linux":
        pytest.skip("root ignores file modes")
    return in_child(_drop_capabilities, work)


def _drop_capabilities():
    if os.geteuid() == 0:
        header, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, nothing) == 0


@contextlib.contextmanager
def read_only(*roots):
    modes = {path: stat.S_IMODE(path.stat().st_mode) for root in roots for path in (root, *root.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def watch(see):
    """Call `see(kind, paths)` before each call that changes a file. Only for a child: it cannot be undone."""

    def audit(event, arguments):
        if event == "open" and not isinstance(arguments[0], int) and arguments[2] & os.O_CREAT:
            paths = [os.fsdecode(arguments[0])]
        elif event in _CHANGES:
            paths = [os.fsdecode(each) for each in arguments if isinstance(each, str | os.PathLike)]
        else:
            return
        is_idle = event == ("os.mkdir" if os.path.lexists(paths[0]) else "os.remove")
        if not is_idle and "__pycache__" not in paths[0]:
            see("create" if event == "open" else event, paths)

    def fsync(descriptor):
        see("fsync", [os.fstat(descriptor).st_ino])
        real_fsync(descriptor)

    def connect(*arguments, **options):
        db = real_connect(*arguments, **options)
        if arguments[0] != ":memory:":
            db.set_trace_callback(lambda sql: sql in ("COMMIT", "VACUUM") and see("index", []))
        return db

    real_fsync, real_connect = os.fsync, sqlite3.connect
    os.fsync, sqlite3.connect = fsync, connect
    sys.addaudithook(audit)


def steps_of(work):
    """The calls by which `work` changes files, in order."""
    steps = []
    return in_child(lambda: watch(lambda *step: steps.append(step)), work, lambda: steps).result()


def with_fault(work, fault, step):
    """Run `work` with a fault at its call number `step`. A disk that is full stays full."""
    counter = itertools.count()

    def see(kind, paths):
        number = next(counter)
        if fault == KILL and number == step:
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == DISK_FULL and number >= step and kind in _NEEDS_SPACE:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if fault == DENIED and number == step and kind != "index":
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))

    return in_child(lambda: watch(see), work)


def fault_points(steps, fault):
    """SQLite writes out of our sight, so only a kill can be placed there."""
    kinds = {KILL: lambda kind: True, DISK_FULL: _NEEDS_SPACE.__contains__, DENIED: "index".__ne__}
    return [number for number, (kind, _) in enumerate(steps) if kinds[fault](kind)]
