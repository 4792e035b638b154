"""Our own copy of a chat: a header, then a turn a line, each with its line number in the host's file."""

import json
from collections.abc import Iterable, Iterator

from memory_skill.importers.transcripts.events import (
    COPY,
    Chat,
    Event,
    Fork,
    Position,
    RewrittenError,
    Said,
    Transcript,
)
from memory_skill.importers.transcripts.excerpts import ROOM
from memory_skill.importers.transcripts.format import Format, first_records
from memory_skill.importers.transcripts.records import TORN, Line, Record, as_text, read_lines
from memory_skill.results.chat_hits import Turn

SUFFIX = ".jsonl"


def copy_lines(host: str, folder: str, parent: str, turns: Iterable[Turn]) -> Iterator[str]:
    """Yield the lines of a copy. `parent` is the chat that this one is a fork of, if any."""
    yield json.dumps({"host": host, "folder": folder} | ({"parent": parent} if parent else {})) + "\n"
    for turn in turns:
        record = {"line": turn.line, "timestamp": turn.time, "role": turn.role, "text": turn.text}
        yield json.dumps(record, ensure_ascii=False) + "\n"


class Copy(Format):
    host = COPY

    def identify(self, transcript: Transcript) -> Chat:
        header = next(first_records(transcript), {})
        return Chat(
            transcript.path.stem, as_text(header.get("host")), as_text(header.get("folder")), transcript
        )

    def fork(self, transcript: Transcript) -> Fork | None:
        parent = as_text(next(first_records(transcript), {}).get("parent"))
        return Fork(parent, 0) if parent else None

    def lines(self, transcript: Transcript, start: Position) -> Iterator[Line]:
        """Yield the turns under the numbers that they had. A copy is replaced whole, never added to."""
        if start.offset and start.note != transcript.size:
            raise RewrittenError
        for line in read_lines(transcript.path, start.offset):
            if as_text(line.record.get("role")) in ROOM and isinstance(
                number := line.record.get("line"), int
            ):
                yield line._replace(number=number, note=transcript.size)
            elif "host" not in line.record:
                yield Line(line.number, {}, TORN)

    def events(self, record: Record) -> list[Event]:
        return [Said(record["role"], as_text(record.get("text")))]
