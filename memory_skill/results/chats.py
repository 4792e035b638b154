"""The results of searching and reading past chats. Times are in UTC, as 2026-11-02T09:30:00Z."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memory_skill.model import Entry
from memory_skill.results.chat_hits import ChatHit as ChatHit
from memory_skill.results.chat_hits import Turn as Turn


class IndexedChats(NamedTuple):
    """The outcome of indexing a project's chats."""

    chats: int  # that can now be searched
    file: str | None  # the index, or None if the setting is off or the cache cannot be written


class ExcludedChat(NamedTuple):
    """A chat that is now treated as private."""

    status: str  # excluded
    id: str
    host: str


class ChatCopy(NamedTuple):
    """Our masked copy of a chat."""

    status: str  # kept or dropped
    id: str
    file: str


class PendingChat(NamedTuple):
    """A chat with something not yet mined."""

    id: str
    host: str
    time: str  # when it was last active
    title: str  # the first thing typed
    messages: int  # not yet mined, the person's and the agent's
    file: str  # the host's, or our copy


class PendingChats(NamedTuple):
    """The chats that wait to be mined."""

    chats: list[PendingChat]  # newest first
    more: bool  # there are others past the limit


class RecentChat(NamedTuple):
    """What the person typed lately in one chat."""

    id: str
    host: str
    folder: str  # where the agent was started
    time: str  # when it was last active
    turns: list[Turn]


class RecentChats(NamedTuple):
    """What the person typed lately."""

    chats: list[RecentChat]  # newest first, each in its own order
    left_out: int  # older messages that did not fit in the budget
    skipped: Mapping[str, int]  # lines of the files that could not be used, by cause


class BackfillRun(NamedTuple):
    """The checked record of a backfill."""

    chats: int  # that were mined
    added: int  # entries
    more: bool  # chats are still pending


class ChatSource(NamedTuple):
    """The passage of a chat that an entry was learned from."""

    entry: Entry
    chat: str  # its id
    host: str
    file: str
    kept: bool  # the host's file is gone, and this is from our copy
    turns: list[Turn]  # empty if nothing in the chat shares a word with the entry


class StrippedChat(NamedTuple):
    """A page of a chat, without tool noise, secrets or recalled text."""

    id: str
    host: str
    private: bool  # marked #private or excluded, so there are no turns
    turns: Sequence[Turn]
    through: int  # the last line that this page covers
    more: bool  # the chat goes on after it
    left_out: int  # details that did not fit in the budget
    skipped: Mapping[str, int]  # lines of the file that could not be used, by cause


class BackfillOutcome(NamedTuple):
    """How the latest background run went."""

    status: str  # running, finished, unrecorded, failed, timed-out or interrupted
    started: str  # local time
    project: str  # the folder that it ran in
    message: str  # its counts, or why it failed
