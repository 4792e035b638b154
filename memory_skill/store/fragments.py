"""Fragments: one small file for one change. Creating it is what commits the change."""

import contextlib
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from memory_skill.errors import StoreError, UsageError
from memory_skill.gate.limits import check_file_size
from memory_skill.markdown.comment import REVISION
from memory_skill.markdown.document import Document
from memory_skill.markdown.edit import write_document
from memory_skill.markdown.protect import protected
from memory_skill.model import EXPERIENCES, Entry
from memory_skill.store import files


def render(entries: Sequence[Entry], before: Mapping[str, Entry] | None = None) -> bytes:
    """Return the fragment for these entries, the last of them on top, once it reads back as they are.

    A live entry that revises one in `before` is marked, so that it does not outlive the line that it revises.
    """
    revised = {
        entry.id for entry in entries if entry.live and (before or {}).get(entry.id, entry).rev < entry.rev
    }
    entries = [entry._replace(marks=(REVISION,) if entry.id in revised else ()) for entry in entries]
    document = Document(write_document(reversed(entries)), EXPERIENCES)
    text = protected(document)
    check_file_size(len(data := text.encode()), "This change")
    read = {entry.id: entry for entry in document.entries()}
    for entry in entries:
        back = read.get(entry.id)
        if back is None or (back.text, back.entities, back.status) != (
            entry.text,
            entry.entities,
            entry.status,
        ):
            raise UsageError(
                "This entry would not read back as it was given. Nothing was stored; check its tags."
            )
    return data


def new_name() -> str:
    """Return a name for a fragment, which sorts by time and differs between clones."""
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    moment = time.strftime("%Y%m%dT%H%M%S", time.gmtime(seconds))
    return f"{moment}{nanoseconds // 1000:06d}-{os.urandom(3).hex()}.md"


def create(folder: Path, data: bytes, name: str | None = None) -> Path:
    """Write a fragment durably. When this fails there is none, not even one that is not yet synced."""
    path = folder / (name or new_name())
    try:
        files.replace(path, data, expected=None)
    except (OSError, StoreError):
        withdraw(path)
        raise
    return path


def withdraw(path: Path) -> None:
    """Take back a change that is about to be reported as failed."""
    with contextlib.suppress(OSError):
        files.remove(path)
