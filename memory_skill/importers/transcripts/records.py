"""JSON Lines in bounded memory, however long the file or any one line of it."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

Record = dict[str, Any]

# Parsed JSON can take twenty times the room of its text, so no more than this is parsed at once.
MAX_RECORD_BYTES = 1 << 20
# What a longer record keeps of each end of a string. It is more than is ever shown of one message.
STRING_END_BYTES = 32 << 10

TORN = "torn"
OVERSIZED = "oversized"

# Not `this.#private`, `#privateField`, `#private-channel` or `page#private`.
PRIVATE_MARK = re.compile(r"(?<![a-z0-9_/])(?<!this\.)#private(?![a-z0-9_-])", re.IGNORECASE | re.ASCII)


class Line(NamedTuple):
    """One line of a transcript: its record, or else the fault that kept it from being read."""

    number: int
    record: Record
    fault: str | None = None
    marked_private: bool = False  # a line that is not read, in which `#private` can still be seen
    end: int = 0  # the offset after it, or 0 if it is torn and may yet be completed
    note: int = 0  # whatever else its format needs in order to go on from here


def read_lines(path: Path, offset: int = 0, number: int = 0) -> Iterator[Line]:
    """Yield every line that is not blank, from `offset` on, which is the end of line `number`."""
    with path.open("rb") as file:
        if offset:
            file.seek(offset - 1)
            number -= file.read(1) != b"\n"  # its line break was yet to be written
        while raw := file.readline(MAX_RECORD_BYTES):
            number += 1
            if len(raw) == MAX_RECORD_BYTES and not raw.endswith(b"\n"):
                line = _parse_long(number, _chunks_of_line(raw, file))
            elif not raw.isspace():
                line = _parse(number, raw)
            else:
                continue
            yield line if line.fault == TORN else line._replace(end=file.tell())


def as_record(value: object) -> Record:
    """Return the value if it is an object, else an empty one: no host promises its format."""
    return value if isinstance(value, dict) else {}


def as_text(value: object) -> str:
    """Return the text of a string, or of a list of strings and content blocks. An image has none."""
    if isinstance(value, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in value)
        return "\n".join(part for part in parts if isinstance(part, str))
    return value if isinstance(value, str) else ""


def as_records(value: object) -> list[Record]:
    """Return the objects in a list, or none if the value is not a list."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def parse_record(text: str | bytes) -> Record | None:
    """Return the JSON object that the text holds, or None."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _parse(number: int, raw: bytes) -> Line:
    record = parse_record(raw.removeprefix(codecs.BOM_UTF8).decode(errors="replace"))
    return Line(number, {}, TORN, _holds_mark(raw)) if record is None else Line(number, record)


def _holds_mark(raw: bytes) -> bool:
    if b"#private" not in raw.lower():
        return False
    return bool(PRIVATE_MARK.search(re.sub(r"\\(?:[nrt]|u....)", " ", raw.decode("latin-1"))))


def _chunks_of_line(first: bytes, file: BinaryIO) -> Iterator[bytes]:
    """Yield the rest of a line, spelled so that every quote left in it opens or closes a string."""
    chunk = first
    while chunk:
        ended = chunk.endswith(b"\n")
        chunk = chunk.replace(b"\\\\", rb"\u005c")
        if chunk.endswith(b"\\"):
            chunk += file.read(1)
            ended = chunk.endswith(b"\n")
        yield chunk.replace(b"\\\\", rb"\u005c").replace(rb"\"", rb"\u0022")
        chunk = b"" if ended else file.readline(MAX_RECORD_BYTES)


def _parse_long(number: int, chunks: Iterator[bytes]) -> Line:
    """Parse a long line with the middle of its long strings left out.

    Such a line cannot simply be skipped: a prompt with a screenshot is one, and it holds typed text.
    """
    kept = bytearray()
    string: _LongString | None = None
    marked, before = False, b""
    for chunk in chunks:
        marked, before = marked or _holds_mark(before + chunk), chunk[-len("this.#private") :]
        if len(kept) > MAX_RECORD_BYTES:
            continue
        for position, part in enumerate(chunk.split(b'"')):
            if position and string is None:
                string = _LongString()
            elif position and string is not None:
                kept += b'"' + string.shortened() + b'"'
                string = None
            if string is None:
                kept += part
            else:
                string.add(part)
    if len(kept) > MAX_RECORD_BYTES:
        return Line(number, {}, OVERSIZED, marked)
    line = _parse(number, bytes(kept))
    return line._replace(marked_private=marked) if line.fault else line


class _LongString:
    """The two ends of a JSON string that arrives in parts."""

    def __init__(self) -> None:
        self.ends = b""
        self.cut = False
        self.marked_private = False

    def add(self, part: bytes) -> None:
        self.ends += part
        if len(self.ends) > 2 * STRING_END_BYTES:
            self.cut = True
            self.marked_private = self.marked_private or _holds_mark(self.ends)
            self.ends = self.ends[:STRING_END_BYTES] + self.ends[-STRING_END_BYTES:]

    def shortened(self) -> bytes:
        """Join the two ends, cut between words so as to split no escape and no secret."""
        if not self.cut:
            return self.ends
        head, tail = self.ends[:STRING_END_BYTES], self.ends[STRING_END_BYTES:]
        head = head[: max(head.rfind(b" "), head.rfind(rb"\n"), 0)]
        gap = re.search(rb" |\\n", tail)
        middle = b" [...] #private [...] " if self.marked_private else b" [...] "
        return head + middle + (tail[gap.end() :] if gap else b"")
