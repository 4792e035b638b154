"""The results of storing, correcting and removing entries."""

from collections.abc import Sequence
from typing import NamedTuple

from memory_skill.model import Entry


class Saved(NamedTuple):
    """The entry that was remembered, or the one that already said it."""

    status: str  # added, duplicate or spooled
    entry: Entry
    related: list[Entry]  # near-twins, which the new entry may be meant to supersede
    reflect_due: list[str]


class Retracted(NamedTuple):
    """An entry that was taken back."""

    status: str  # retracted, unchanged or spooled
    entry: Entry


class Pinned(NamedTuple):
    """An entry after it was pinned or unpinned."""

    status: str  # pinned, unpinned, unchanged or spooled
    entry: Entry


class Forgotten(NamedTuple):
    """What was erased, and where its text may still be."""

    status: str  # forgotten or spooled
    ids: list[str]  # with the copies that went along
    pending: list[str]  # hidden at once, but their text stays in a file until the next fold
    in_git_history: bool
    copies: list[str]  # other entries with the same text, which were left
    kept_chats: list[str]  # kept copies of the chats that the entries came from, which were left too
    summaries: list[str]  # those of `ids` that went because they quoted an entry; they are written anew
    derived: list[str]  # entries that were drawn from these and may repeat them, which were left
    unstaged: Sequence[str] = ()  # files whose version in git's staging area held the text, and does no more
    left_in: Sequence[str] = ()  # files that still hold it: the master's own prose, or another worktree's


class Promoted(NamedTuple):
    """An entry that is now the project's, and whether the personal one was kept."""

    status: str  # promoted, duplicate (the project had it already) or spooled
    entry: Entry  # the project's
    kept: bool  # whether the user scope still has its copy


class Verified(NamedTuple):
    """An entry that was confirmed against the code, and how its citations changed."""

    status: str  # verified or spooled
    entry: Entry
    changes: list[str]  # what had changed since it was last confirmed


class Outcome(NamedTuple):
    """What became of one item of a plan."""

    action: str
    status: str  # added, duplicate, dropped, retracted, retagged or unchanged
    entry: Entry | None = None
    reason: str | None = None


class Applied(NamedTuple):
    """What became of a plan, item by item."""

    status: str  # applied, unchanged or spooled
    results: list[Outcome]
    chat: str | None = None  # the chat that it marked as mined
    reflect_due: Sequence[str] = ()


class Screened(NamedTuple):
    """What the gate would say to a text, and the entries that resemble it."""

    status: str  # ok, duplicate or refused
    code: str | None = None  # of the error, when refused
    message: str | None = None
    entry: Entry | None = None  # the existing one, for a duplicate
    by_topic: Sequence[Entry] = ()
    by_wording: Sequence[Entry] = ()


UNCHANGED = "unchanged"
