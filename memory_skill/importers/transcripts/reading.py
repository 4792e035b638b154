"""One pass over a chat: who said what, with the tool calls reduced to what can teach something."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from memory_skill.errors import StoreError
from memory_skill.importers.transcripts.events import (
    AGENT,
    FAILED,
    PERSON,
    RECALLED,
    UNSURE,
    WORKED,
    Called,
    Event,
    Position,
    Returned,
    Said,
    Transcript,
)
from memory_skill.importers.transcripts.finding import FORMATS
from memory_skill.importers.transcripts.format import utc_time
from memory_skill.importers.transcripts.records import PRIVATE_MARK, Line
from memory_skill.importers.transcripts.tags import split_tagged
from memory_skill.results.chat_hits import Turn

UNKNOWN = "unknown"
# How many unanswered calls, and how many unmended failures, are held. Agents run a handful at once.
MAX_OPEN = 32
# A longer command is a script or a here-document. It is not quoted, so nothing of it need be held.
MAX_COMMAND_CHARACTERS = 20_000
# Starts what our hooks say in their own voice. Some hosts file a stop hook's words as the person's.
OUR_VOICE = "[memory-skill]"

# Our command and MCP tools, and memory files read some other way.
_USES_MEMORY = re.compile(
    r"""memory[-_]skill(?:\.exe)?["']?[ \t]+[a-z-]|\Amcp_\w{0,40}memory|\Amemory(?:[-_]| )"""
    r"|\A(?:[Tt]ask|Agent|invoke_agent) memory"
    r"|\bMEMORY\.md|\bmemory[/\\][\w*/\\-]{1,80}\.md|\.agents[/\\]memory"
)
_SETTING_UP = re.compile(r"(?:cd \S+ *(?:&&|;) *|\w+=\S* +|sudo +)*")

Key = TypeVar("Key")
Value = TypeVar("Value")


class PrivateChatError(Exception):
    """The person typed `#private`. Whatever was gathered from the chat so far must be thrown away."""


class Bookmark(NamedTuple):
    """All that a reader needs to go on where another stopped. Plain values, with no text of the chat."""

    position: tuple[int, ...] = ()
    memory_calls: tuple[str, ...] = ()  # the ids of unanswered calls that used memory
    failures: tuple[tuple[int, int], ...] = ()


class ChatReader:
    """Iterate once for the turns, with secrets not yet masked.

    `#private` may be the last thing typed, so nothing may be shown until the iteration has ended.
    Up to line `after`, only what was recalled is given. Reading stops between lines once `pause` says so.
    The turns pass through `screen`.
    """

    def __init__(
        self,
        transcript: Transcript,
        after: int = 0,
        bookmark: Bookmark | None = None,
        pause: Callable[[], bool] = bool,
        screen: Callable[[Iterator[Turn]], Iterator[Turn]] = iter,
    ) -> None:
        self.skipped: Counter[str] = Counter()
        self.last_line = 0  # the last whole one: a torn line after it may still be completed
        self.paused = False
        self._transcript, self._format = transcript, FORMATS[transcript.host]
        self._after = after
        self._pause = pause
        self._screen = screen
        bookmark = bookmark or Bookmark()
        self._start = Position(*bookmark.position)
        self._reached: Line | None = None
        self._calls: dict[str, Called | None] = dict.fromkeys(bookmark.memory_calls)  # None: it used memory
        self._failures = dict(bookmark.failures)  # checksums of each program, and of how it last failed

    def __iter__(self) -> Iterator[Turn]:
        return self._screen(self._read())

    def _read(self) -> Iterator[Turn]:
        try:
            for line in self._format.lines(self._transcript, self._start):
                yield from self._turns(line)
                if line.end:
                    self._reached = line
                    if self._pause():
                        self.paused = True
                        return
        except OSError as error:
            path = self._transcript.path
            raise StoreError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error

    def to_end(self) -> int:
        """Read on without looking, and return the last line."""
        for _ in self:
            pass
        return self.last_line

    def bookmark(self) -> Bookmark:
        """Return where the reading has stopped."""
        reached = self._reached
        position = self._format.position_after(self._transcript, reached) if reached else self._start
        calls = tuple(id for id, call in self._calls.items() if call is None)
        return Bookmark(tuple(position), calls, tuple(self._failures.items()))

    def _turns(self, line: Line) -> Iterator[Turn]:
        if line.marked_private:
            raise PrivateChatError
        if line.fault:
            self.skipped[line.fault] += 1
            return
        self.last_line = line.number
        events = self._format.events(line.record)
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
        elif event.role in (PERSON, AGENT, UNSURE):
            text, recalled = split_tagged(event.text, "memory-data")
            if event.role != AGENT and PRIVATE_MARK.search(text):
                raise PrivateChatError
            yield Said(RECALLED, recalled)
            if event.role != UNSURE and not text.lstrip().startswith(OUR_VOICE):
                yield Said(event.role, text)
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
            if self._failures.pop(_checksum(program), None) is not None:
                yield Said(WORKED, call.command)
        elif output.strip():  # a silent failure is a `grep` or a `test` saying no
            failure = f"{call.command}\n{output.strip()}"
            if self._failures.get(_checksum(program)) != _checksum(failure):
                _hold(self._failures, _checksum(program), _checksum(failure))
                yield Said(FAILED, failure)


def _hold(held: dict[Key, Value], key: Key, value: Value) -> None:
    held[key] = value
    if len(held) > MAX_OPEN:
        del held[next(iter(held))]


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
