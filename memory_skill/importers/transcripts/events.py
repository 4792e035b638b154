"""What a host's reader makes of its records, in terms that are the same for every host."""

from pathlib import Path
from typing import NamedTuple

from memory_skill.results.chat_hits import AGENT as AGENT
from memory_skill.results.chat_hits import PERSON as PERSON
from memory_skill.results.chat_hits import RECALLED as RECALLED

COPY = "copy"  # stands for the host of a transcript that we keep ourselves

FAILED = "failed"  # a command, and what it printed
WORKED = "worked"  # a command that succeeded where one like it had failed
EDITED = "edited"  # a file
UNSURE = "unsure"  # the person's or a hook's, or taken back: never shown, but it can mark the chat private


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


class Transcript(NamedTuple):
    """Where a host keeps what may be a chat. Listing these reads none of them."""

    host: str
    path: Path
    key: str  # which chat it is, in a file that holds many
    size: int  # grows as the chat does
    modified: float  # in seconds since 1970
    stamp: str  # changes whenever the chat does


class Chat(NamedTuple):
    """A conversation on disk."""

    id: str
    host: str
    folder: str  # where the agent was started
    transcript: Transcript
    earlier: tuple[Transcript, ...] = ()  # older ones with the same id, which going back in a chat leaves

    @property
    def path(self) -> Path:
        return self.transcript.path

    @property
    def kept(self) -> bool:
        """Whether this is read from our copy, and not from the host's file."""
        return self.transcript.host == COPY


class Fork(NamedTuple):
    """A chat that was split off another, and starts with a copy of it."""

    parent: str
    copied_lines: int


class Position(NamedTuple):
    """How far a transcript has been read."""

    line: int = 0
    offset: int = 0
    check: int = 0  # a checksum of what was read last
    note: int = 0  # the last line's `note`


class RewrittenError(Exception):
    """What was read of a transcript has changed since, so it must be read from its start."""
