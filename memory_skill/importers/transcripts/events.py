"""What a host's reader makes of its records, in terms that are the same for every host."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from memory_skill.importers.transcripts.records import Line, Record

PERSON = "person"
AGENT = "agent"
FAILED = "failed"  # a command, and what it printed
WORKED = "worked"  # a command that succeeded where one like it had failed
EDITED = "edited"  # a file
RECALLED = "recalled"  # what the agent was given from memory; never shown


class Said(NamedTuple):
    role: str
    text: str


class Called(NamedTuple):
    """A tool call. `target` is whatever else names what it used: a file, a subagent, a script."""

    id: str
    tool: str = ""
    command: str = ""
    target: str = ""


class Returned(NamedTuple):
    """The result of the call with this id. `failed` is None when the record does not tell."""

    id: str
    output: str
    failed: bool | None = None


Event = Said | Called | Returned


class Chat(NamedTuple):
    """A conversation on disk."""

    id: str
    host: str
    path: Path
    folder: str  # where the agent was started
    kept: bool = False  # `path` is our copy, not the host's file
    earlier: tuple[Path, ...] = ()  # older files with the same id, which going back in a chat leaves behind


class Fork(NamedTuple):
    """A chat that was split off another, and starts with a copy of it."""

    parent: str
    copied_lines: int


class Format(Protocol):
    """What the module for one host provides."""

    HOST: str

    def files(self, environ: Mapping[str, str], home: Path) -> Iterator[Path]:
        """Every file that may be a chat."""

    def identify(self, path: Path, records: Iterator[Record]) -> Chat | None:
        """The chat that starts with these records, or None if it is not a person's."""

    def fork(self, lines: Iterator[Line]) -> Fork | None:
        """Where the chat with these lines was split off, if it was."""

    def events(self, record: Record) -> list[Event] | None:
        """What happened in one record, or None if its type is unknown."""
