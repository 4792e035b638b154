"""What the reader for one host provides. The defaults suit a file of JSON Lines for each chat."""

import os
import re
import stat
import zlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from memory_skill.importers.transcripts.events import Chat, Event, Fork, Position, RewrittenError, Transcript
from memory_skill.importers.transcripts.records import Line, Record, read_lines
from memory_skill.index.chat_rows import file_stamp

# A chat names its folder in its first message, which only bookkeeping can precede.
HEAD_RECORDS = 200
# Enough of the end of a file to hold its last few records.
TAIL_BYTES = 64 << 10
# This much before a position shows whether the file is still the one that was read: ids and times are in it.
CHECKED_BYTES = 4 << 10
# The years that every system can turn into local time.
YEARS = range(1971, 3000)

_TIMESTAMP = re.compile(rb'"timestamp": ?"([0-9T:.+Z-]{10,40})"')


class Format:
    """One host's transcripts."""

    host: str

    def files(self, environ: Mapping[str, str], home: Path) -> Iterator[Path]:
        """Yield every file that may hold a chat."""
        raise NotImplementedError

    def identify(self, transcript: Transcript) -> Chat | None:
        """Return the chat that a transcript holds, or None if it is not a person's."""
        raise NotImplementedError

    def events(self, record: Record) -> list[Event] | None:
        """Return what happened in one record, or None if its type is unknown."""
        raise NotImplementedError

    def fork(self, transcript: Transcript) -> Fork | None:
        """Return where the chat was split off another, if it was."""
        return None

    def may_be(self, transcript: Transcript, id: str) -> bool:
        """Tell without reading it whether the chat's id can start like this."""
        return id in transcript.path.name

    def transcripts(self, path: Path, key: str = "") -> Iterator[Transcript]:
        """Yield the transcripts in a file as they are now, or only the one with this key."""
        try:
            status = os.stat(path)
        except OSError:  # hosts delete old chats while we look
            return
        if stat.S_ISREG(status.st_mode):
            yield Transcript(self.host, path, "", status.st_size, status.st_mtime, file_stamp(status))

    def lines(self, transcript: Transcript, start: Position) -> Iterator[Line]:
        """Yield the lines after a position. Raise `RewrittenError` if those before it have changed."""
        if start.offset and _checksum_before(transcript.path, start.offset) != start.check:
            raise RewrittenError
        return read_lines(transcript.path, start.offset, start.line)

    def position_after(self, transcript: Transcript, line: Line) -> Position:
        """Return the position from which reading goes on after this line."""
        return Position(line.number, line.end, _checksum_before(transcript.path, line.end), line.note)

    def last_active(self, transcript: Transcript) -> str:
        """Return the time of the last record. The file's time is second best: copying a folder resets it."""
        try:
            with transcript.path.open("rb") as file:
                file.seek(max(0, transcript.size - TAIL_BYTES))
                times = [utc_time(found.decode()) for found in _TIMESTAMP.findall(file.read(TAIL_BYTES))]
        except OSError:
            return ""
        return max(filter(None, times), default=None) or utc_time(transcript.modified) or ""


def first_records(transcript: Transcript) -> Iterator[Record]:
    """Yield the readable records at the start of a file."""
    return (line.record for line in islice(read_lines(transcript.path), HEAD_RECORDS) if not line.fault)


def utc_time(value: object) -> str | None:
    """Spell a moment (a datetime, ISO text or seconds) so that it sorts as text. None if it is not one."""
    try:
        if isinstance(value, float):
            value = datetime.fromtimestamp(value, UTC)
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
        return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment.year in YEARS else None
    except (ValueError, OverflowError, OSError):
        return None


def _checksum_before(path: Path, offset: int) -> int:
    with path.open("rb") as file:
        start = file.seek(max(0, offset - CHECKED_BYTES))
        return zlib.crc32(file.read(offset - start))
