"""The results of reading past chats."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memory_skill.model import Entry


class Turn(NamedTuple):
    """One thing that happened, at a line of the host's file. `time` is in UTC, to the second."""

    role: str
    text: str
    line: int
    time: str | None = None


class ChatCopy(NamedTuple):
    status: str  # kept or dropped
    id: str
    file: str


class PendingChat(NamedTuple):
    id: str
    host: str
    time: str  # when it was last active
    title: str  # the first thing typed
    messages: int  # not yet mined, the person's and the agent's
    file: str


class PendingChats(NamedTuple):
    chats: list[PendingChat]
    more: bool  # there are others past the limit


class RecentChat(NamedTuple):
    id: str
    host: str
    folder: str
    time: str
    turns: list[Turn]


class RecentChats(NamedTuple):
    chats: list[RecentChat]  # newest first, each in its own order
    left_out: int  # older messages that did not fit in the budget
    skipped: Mapping[str, int]


class BackfillRun(NamedTuple):
    chats: int
    added: int
    more: bool  # chats are still pending


class ChatSource(NamedTuple):
    entry: Entry
    chat: str
    host: str
    file: str
    kept: bool  # the host's file is gone, and this is from our copy
    turns: list[Turn]  # empty if nothing in the chat shares a word with the entry


class StrippedChat(NamedTuple):
    id: str
    host: str
    private: bool
    turns: Sequence[Turn]
    through: int  # the last line that this page covers
    more: bool  # the chat goes on after it
    left_out: int  # details that did not fit in the budget
    skipped: Mapping[str, int]  # lines of the file that could not be used, by cause


class BackfillOutcome(NamedTuple):
    status: str  # running, finished, unrecorded, failed, timed-out or interrupted
    started: str  # local time
    project: str
    message: str
