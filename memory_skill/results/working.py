"""The results of handing work over."""

from collections.abc import Sequence
from typing import NamedTuple

from memory_skill.model import Entry
from memory_skill.results.activity import Event


class Handoff(NamedTuple):
    """The state of a project. Each entry stands in one part only."""

    project: str  # its name
    branch: str | None  # the one that is checked out
    pinned: list[Entry]  # all of them, this project's own first
    checkpoint: Entry | None  # the latest, of this branch if it has one
    risks: list[Entry]  # the most severe first
    todos: list[Entry]  # with open threads
    preferences: list[Entry]  # all of them, newest first
    decisions: list[Entry]  # the newest
    knowledge: list[Entry]  # facts and beliefs, the strongest first
    reflections: list[Entry]  # the newest
    recent: list[Entry]  # experiences
    last_session: Event | None  # what it edited and ran
    total: int  # the live entries that apply here, shown or not
    other_checkpoints: Sequence[Entry] = ()  # of other sessions and branches, this branch's first


class Resolved(NamedTuple):
    """Open work that was closed."""

    status: str  # done, resolved, unchanged or spooled
    entry: Entry  # as it is now


class Brief(NamedTuple):
    """What a session starts with."""

    text: str  # masked, and not fenced
    entries: list[Entry]  # those that it shows or lists
    cut: list[str]  # the ids of those that it shows only in part, or only lists
    empty: bool = False  # there is nothing to tell yet
    listed: Sequence[str] = ()  # the ids in the contents list, the most useful first
