"""Find and read the chats that agent hosts keep on disk. A new host is one module, named in FORMATS."""

import os
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from memory_skill.importers.transcripts import claude, codex, copies
from memory_skill.importers.transcripts.events import Chat, Fork, Format
from memory_skill.importers.transcripts.reading import ChatReader, utc_time
from memory_skill.importers.transcripts.records import read_lines

FORMATS: dict[str, Format] = {claude.HOST: claude, codex.HOST: codex}

# A chat names its folder in its first message, which only bookkeeping can precede.
HEAD_RECORDS = 200
# Enough of the end of a file to hold its last few records.
TAIL_BYTES = 64 << 10

# An id becomes a file name, and a word in the commands that an agent runs.
_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,127}", re.ASCII)
_TIMESTAMP = re.compile(rb'"timestamp": ?"([0-9T:.+Z-]{10,40})"')


def find_chats(environ: Mapping[str, str], home: Path, named: str = "") -> Iterator[Chat]:
    """The chats of every host and project, in no order. Only the start of each file is read.

    `named` narrows them to the files with that text in their name, as every host puts the id there.
    """
    for host in FORMATS.values():
        for path in host.files(environ, home):
            if named not in path.name:
                continue
            records = (line.record for line in islice(read_lines(path), HEAD_RECORDS) if not line.fault)
            try:
                chat = host.identify(path, records) if path.is_file() else None
            except OSError:  # hosts delete old chats while we look
                continue
            if chat and _ID.fullmatch(chat.id):
                yield chat


def read_chat(chat: Chat, after: int = 0) -> ChatReader:
    return (
        copies.CopyReading(chat.path)
        if chat.kept
        else ChatReader(chat.path, FORMATS[chat.host].events, after)
    )


def fork_of(chat: Chat) -> Fork | None:
    try:
        return None if chat.kept else FORMATS[chat.host].fork(read_lines(chat.path))
    except OSError:  # reading the chat will report it
        return None


def last_active(path: Path) -> str:
    """The time of the last record. The file's own time is second best: copying a folder resets it."""
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            file.seek(max(0, status.st_size - TAIL_BYTES))
            times = (utc_time(found.decode()) for found in _TIMESTAMP.findall(file.read(TAIL_BYTES)))
    except OSError:
        return ""
    latest = max(filter(None, times), default=None)
    return latest or utc_time(datetime.fromtimestamp(status.st_mtime, UTC)) or ""
