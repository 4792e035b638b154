"""One pass over a chat: who said what, with the tool calls reduced to what can teach something."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from memory_skill.errors import StoreError
from memory_skill.importers.transcripts.events import (
    AGENT,
    FAILED,
    PERSON,
    RECALLED,
    WORKED,
    Called,
    Event,
    Returned,
    Said,
)
from memory_skill.importers.transcripts.records import PRIVATE_MARK, Line, Record, read_lines
from memory_skill.importers.transcripts.tags import split_tagged
from memory_skill.results.chats import Turn

UNKNOWN = "unknown"
# How many unanswered calls, and how many unmended failures, are held. Agents run a handful at once.
MAX_OPEN = 32
# A longer command is a script or a here-document. It is not quoted, so nothing of it need be held.
MAX_COMMAND_CHARACTERS = 20_000
# The years that every system can turn into local time.
YEARS = range(1971, 3000)

# Our command and MCP tools, and memory files read some other way.
_USES_MEMORY = re.compile(
    r"""memory[-_]skill(?:\.exe)?["']?[ \t]+[a-z-]|\Amcp__\w{0,40}memory|\ATask memory|\AAgent memory"""
    r"|\bMEMORY\.md|\bmemory[/\\][\w*/\\-]{1,80}\.md|\.agents[/\\]memory"
)
_SETTING_UP = re.compile(r"(?:cd \S+ *(?:&&|;) *|\w+=\S* +|sudo +)*")

Value = TypeVar("Value")


class PrivateChatError(Exception):
    """The person typed `#private`. Whatever was gathered from the chat so far must be thrown away."""


class ChatReader:
    """Iterate once for the turns, with secrets not yet masked.

    `#private` may be the last thing typed, so nothing may be shown until the iteration has ended.
    """

    def __init__(self, path: Path, events: Callable[[Record], list[Event] | None], after: int = 0) -> None:
        self.skipped: Counter[str] = Counter()
        self.last_line = 0  # the last whole one: a torn line after it may still be completed
        self._path = path
        self._events = events
        self._after = after  # up to this line, only what was recalled is given
        self._calls: dict[str, Called | None] = {}  # None stands for a call that used memory
        self._failures: dict[str, int] = {}

    def __iter__(self) -> Iterator[Turn]:
        try:
            for line in read_lines(self._path):
                yield from self._turns(line)
        except OSError as error:
            raise StoreError(f"Cannot read {self._path}: {error.strerror}. Check its permissions.") from error

    def to_end(self) -> int:
        """Read on without looking, and return the last line."""
        for _ in self:
            pass
        return self.last_line

    def _turns(self, line: Line) -> Iterator[Turn]:
        if line.marked_private:
            raise PrivateChatError
        if line.fault:
            self.skipped[line.fault] += 1
            return
        self.last_line = line.number
        events = self._events(line.record)
        if events is None:
            self.skipped[UNKNOWN] += 1
        for event in events or ():
            for role, text in self._follow(event):
                if (text := text.strip()) and (line.number > self._after or role == RECALLED):
                    yield Turn(role, text, line.number, utc_time(line.record.get("timestamp")))

    def _follow(self, event: Event) -> Iterator[Said]:
        if isinstance(event, Called):
            ours = _USES_MEMORY.search(f"{event.tool} {event.target} {event.command}")
            command = event.command.strip() if len(event.command) <= MAX_COMMAND_CHARACTERS else ""
            _hold(self._calls, event.id, None if ours else Called(event.id, command=command))
        elif isinstance(event, Returned):
            yield from self._outcome(event)
        elif event.role in (PERSON, AGENT):
            text, recalled = split_tagged(event.text, "memory-data")
            if event.role == PERSON and PRIVATE_MARK.search(text):
                raise PrivateChatError
            yield from (Said(RECALLED, recalled), Said(event.role, text))
        else:
            yield event

    def _outcome(self, result: Returned) -> Iterator[Said]:
        call = self._calls.pop(result.id, Called(result.id))
        if call is None:
            yield Said(RECALLED, result.output)
            return
        output, recalled = split_tagged(result.output, "memory-data")
        yield Said(RECALLED, recalled)
        program = _SETTING_UP.sub("", call.command, count=1).partition(" ")[0]
        if not program or result.failed is None:
            return
        if not result.failed:
            if self._failures.pop(program, None) is not None:
                yield Said(WORKED, call.command)
        elif output.strip():  # a silent failure is a `grep` or a `test` saying no
            failure = f"{call.command}\n{output.strip()}"
            if self._failures.get(program) != hash(failure):
                _hold(self._failures, program, hash(failure))
                yield Said(FAILED, failure)


def _hold(held: dict[str, Value], key: str, value: Value) -> None:
    held[key] = value
    if len(held) > MAX_OPEN:
        del held[next(iter(held))]


def utc_time(value: object) -> str | None:
    """A timestamp in the one spelling that sorts as text, or None if it is not one."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
        return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment.year in YEARS else None
    except (ValueError, OverflowError, OSError):
        return None
