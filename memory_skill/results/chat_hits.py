"""A turn of a past chat, and a passage of one. They stand apart because the prompt hook imports them."""

from typing import NamedTuple

PERSON = "person"
AGENT = "agent"
DIALOGUE = (PERSON, AGENT)
RECALLED = "recalled"  # what the agent was given from memory; never shown
SUMMARY = "summary"  # the activity log's line about a session


class Turn(NamedTuple):
    """One thing that happened in a chat."""

    role: str  # person or agent; failed or worked (a command); edited (a file); summary
    text: str
    line: int  # in the host's file
    time: str | None = None  # in UTC, as 2026-11-02T09:30:00Z


class ChatHit(NamedTuple):
    """A passage of a past chat. Hits about one matter stand together, the earliest first."""

    id: str  # the chat's
    host: str
    date: str  # the local day on which the passage ends
    turns: list[Turn]  # the passage; `…` marks where a turn is cut
    command: str  # shows the rest
    score: float  # the prompt hook's floor is 1; a chat that amends a better hit can have less
    notes: tuple[str, ...] = ()  # what became of the entries behind it: retracted, superseded or saved
    later: tuple[str, ...] = ()  # the chats that follow about the same matter, and may amend this one
    mark: str = ""  # the same for this part of the chat in any search
