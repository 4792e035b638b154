"""Our own copy of a chat: a header, then a turn a line, each with its line number in the host's file."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from memory_skill.importers.transcripts.events import Chat
from memory_skill.importers.transcripts.excerpts import ROOM
from memory_skill.importers.transcripts.reading import ChatReader, utc_time
from memory_skill.importers.transcripts.records import TORN, Line, as_text, read_lines
from memory_skill.results.chats import Turn

SUFFIX = ".jsonl"


def copy_lines(chat: Chat, turns: Iterable[Turn]) -> Iterator[str]:
    yield json.dumps({"host": chat.host, "folder": chat.folder}) + "\n"
    for turn in turns:
        record = {"line": turn.line, "timestamp": turn.time, "role": turn.role, "text": turn.text}
        yield json.dumps(record, ensure_ascii=False) + "\n"


def find_copies(folder: Path) -> Iterator[Chat]:
    for path in folder.glob(f"*{SUFFIX}"):
        header = next((line.record for line in read_lines(path)), {})
        yield Chat(path.stem, as_text(header.get("host")), path, as_text(header.get("folder")), kept=True)


class CopyReading(ChatReader):
    def __init__(self, path: Path) -> None:
        super().__init__(path, lambda record: None)

    def _turns(self, line: Line) -> Iterator[Turn]:
        role, number = as_text(line.record.get("role")), line.record.get("line")
        if role in ROOM and isinstance(number, int):
            self.last_line = number
            yield Turn(role, as_text(line.record.get("text")), number, utc_time(line.record.get("timestamp")))
        elif line.number > 1:
            self.skipped[TORN] += 1
