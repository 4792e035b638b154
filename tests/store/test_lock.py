"""A file system that cannot lock."""

import errno
import os

import pytest

from memory_skill import LockError

fcntl = pytest.importorskip("fcntl")


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL])
def test_a_lock_that_cannot_be_had_fails_at_the_first_try_with_its_cause(memory, monkeypatch, code):
    tries = []

    def flock(*arguments):
        tries.append(arguments)
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(LockError, match=f"cannot lock files .{os.strerror(code)}"):
        memory.remember("Deploys need the VPN.")

    assert len(tries) == 1 and memory.list() == []
