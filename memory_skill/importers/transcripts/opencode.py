"""OpenCode's transcripts: every chat is in one SQLite file in its data folder. A message counts as a line."""

import contextlib
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from memory_skill.importers.transcripts.events import (
    AGENT,
    EDITED,
    PERSON,
    RECALLED,
    Called,
    Chat,
    Event,
    Fork,
    Position,
    Returned,
    RewrittenError,
    Said,
    Transcript,
)
from memory_skill.importers.transcripts.format import Format, utc_time
from memory_skill.importers.transcripts.records import Line, Record, as_record, as_text, parse_record
from memory_skill.importers.transcripts.tags import split_tagged
from memory_skill.index import chat_opencode as database

_EDITING_TOOLS = {"edit", "write"}


class OpenCode(Format):
    host = "opencode"

    def files(self, environ: Mapping[str, str], home: Path) -> Iterator[Path]:
        return Path(environ.get("XDG_DATA_HOME") or home / ".local/share").glob("opencode/opencode.db")

    def may_be(self, transcript: Transcript, id: str) -> bool:
        return transcript.key.startswith(id)

    def transcripts(self, path: Path, key: str = "") -> Iterator[Transcript]:
        with contextlib.suppress(OSError):
            for session in database.sessions(path, key):
                created = _seconds(parse_record(session.last_message) or {}) or path.stat().st_mtime
                stamp = f"{session.messages} {zlib.crc32(session.last_message.encode())} {session.last_size}"
                yield Transcript(self.host, path, session.id, session.messages, created, stamp)

    def identify(self, transcript: Transcript) -> Chat | None:
        folder = database.folder_of(transcript.path, transcript.key)
        return Chat(transcript.key, self.host, folder, transcript) if folder else None

    def fork(self, transcript: Transcript) -> Fork | None:
        found = database.copied_from(transcript.path, transcript.key)
        return Fork(*found) if found else None

    def lines(self, transcript: Transcript, start: Position) -> Iterator[Line]:
        """Yield the messages after a position. The last one read is compared first: it may have grown."""
        first = max(start.line, 1)
        messages = database.messages(transcript.path, transcript.key, first - 1)
        lines = (_line(number, *message) for number, message in enumerate(messages, first))
        if start.line and next((line.note for line in lines), None) != start.check:
            raise RewrittenError
        return lines

    def position_after(self, transcript: Transcript, line: Line) -> Position:
        return Position(line.number, check=line.note)

    def last_active(self, transcript: Transcript) -> str:
        return utc_time(transcript.modified) or ""

    def events(self, record: Record) -> list[Event] | None:
        match record.get("role"):
            case "user":
                return [Said(RECALLED, _text(record, synthetic=True)), Said(PERSON, _text(record))]
            case "assistant" if record.get("summary") is True:  # what compaction left
                return []
            case "assistant":
                calls = (part for part in record["parts"] if part.get("type") == "tool")
                return [Said(AGENT, _text(record)), *(event for call in calls for event in _tool(call))]
        return None


def _line(number: int, data: str, parts: list[str]) -> Line:
    record = parse_record(data) or {}
    record |= {"timestamp": _seconds(record), "parts": [parse_record(part) or {} for part in parts]}
    return Line(number, record, end=number, note=zlib.crc32("".join(parts).encode()))


def _seconds(message: Record) -> float | None:
    created = as_record(message.get("time")).get("created")
    return created / 1000 if isinstance(created, int | float) and abs(created) < 1e15 else None


def _text(message: Record, *, synthetic: bool = False) -> str:
    """Return what was said in a message, or with `synthetic` the memory that a plugin added to it."""
    parts = [part for part in message["parts"] if part.get("type") == "text"]
    text = as_text([part for part in parts if bool(part.get("synthetic")) == synthetic])
    return split_tagged(text, "memory-data").inside if synthetic else text


def _tool(part: Record) -> Iterator[Event]:
    id, tool, state = as_text(part.get("callID")), as_text(part.get("tool")), as_record(part.get("state"))
    arguments, code = as_record(state.get("input")), as_record(state.get("metadata")).get("exit")
    target = as_text(arguments.get("filePath") or arguments.get("subagent_type"))
    yield Called(id, tool, as_text(arguments.get("command")), target)
    if tool in _EDITING_TOOLS:
        yield Said(EDITED, target)
    yield Returned(id, as_text(state.get("output")), code != 0 if isinstance(code, int) else None)
