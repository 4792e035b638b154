"""What a replace does on file systems that lack something."""

import errno
import os

import pytest

from memory_skill.store import files
from memory_skill.text import decode

from support import write


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "notes" / "beliefs.md", "old")


def failing(real, code, times):
    errors = [OSError(code, os.strerror(code))] * times

    def call(*arguments):
        if errors:
            raise errors.pop()
        return real(*arguments)

    return call


@pytest.mark.parametrize("expected", [b"older", None])
def test_a_file_that_is_not_as_it_was_read_is_left(expected, path):
    with pytest.raises(files.ChangedError):
        files.replace(path, b"new", expected=expected)
    assert path.read_text() == "old" and os.listdir(path.parent) == [path.name]


def test_a_file_that_was_deleted_meanwhile_is_not_brought_back(path):
    file = files.read(path)
    path.unlink()
    with pytest.raises(files.ChangedError):
        files.save(file, "new")
    assert os.listdir(path.parent) == []


def test_a_file_that_another_program_holds_is_tried_again_briefly_as_on_windows(path, monkeypatch):
    monkeypatch.setattr(files, "_REPLACE_PAUSES", (0, 0, 0))
    monkeypatch.setattr(os, "replace", failing(os.replace, errno.EACCES, 7))
    with pytest.raises(PermissionError):
        files.replace(path, b"new", expected=b"old")
    assert path.read_text() == "old"
    files.replace(path, b"new", expected=b"old")
    assert path.read_text() == "new" and os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("call", ["link", "chown", "chmod"])
def test_links_owners_and_modes_are_not_needed(call, path, monkeypatch):
    monkeypatch.setattr(os, call, failing(None, errno.EPERM, 9))
    files.replace(path, b"new", expected=b"old")
    assert path.read_text() == "new"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_file_is_saved_in_the_encoding_that_it_had(encoding, path):
    write(path, "- Déjà vu.\r\n".encode(encoding))
    file = files.read(path)
    files.save(file, file.text + "- More.")
    assert path.read_bytes() == "- Déjà vu.\r\n- More.".encode(encoding)
    assert decode(path.read_bytes()) == "- Déjà vu.\r\n- More."
