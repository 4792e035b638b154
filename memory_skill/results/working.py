"""The results of handing work over."""

from typing import NamedTuple

from memory_skill.model import Entry
from memory_skill.results.activity import Event


class Handoff(NamedTuple):
    """Each entry stands in one part only."""

    project: str
    branch: str | None
    pinned: list[Entry]
    checkpoint: Entry | None
    risks: list[Entry]  # the most severe first
    todos: list[Entry]  # with open threads
    preferences: list[Entry]
    decisions: list[Entry]
    knowledge: list[Entry]  # facts and beliefs, the strongest first
    reflections: list[Entry]
    recent: list[Entry]  # experiences
    last_session: Event | None
    total: int  # the live entries that apply here, shown or not


class Resolved(NamedTuple):
    status: str  # done, resolved, unchanged or spooled
    entry: Entry


class Brief(NamedTuple):
    text: str
    entries: list[Entry]  # those that it shows
    cut: list[str]  # the ids of those that it shows only in part
    empty: bool = False  # there is nothing to tell yet
