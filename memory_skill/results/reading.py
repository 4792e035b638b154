"""The results of showing entries, and describing the stores."""

from collections.abc import Sequence
from typing import NamedTuple

from memory_skill.model import Entry


class ConfidenceStep(NamedTuple):
    """One verdict on a belief, and how far it moved the confidence."""

    verdict: str
    change: float
    date: str
    evidence: Entry | None  # None when it is someone's personal entry, or on another branch


class Explanation(NamedTuple):
    """`start`, the steps' changes, `other` and `decay` add up to `now`."""

    start: float
    sources: list[Entry]
    steps: list[ConfidenceStep]
    other: float  # decay before the last step, and edits by hand
    decay: float
    supported: str | None  # the date of the last support
    now: float


class Digest(NamedTuple):
    """The entries that fit a budget, and how many did not."""

    entries: list[Entry]
    left_out: int
    subject: str | None = None
    more: Sequence[str] = ()  # for a subject: the ids of the first entries that did not fit


class Detail(NamedTuple):
    """One entry, with its place and the versions before and after it."""

    entry: Entry
    file: str | None
    line: int | None
    replaces: list[Entry]  # nearest first, back to the first version
    replaced_by: list[Entry]  # nearest first, on to the latest version
    explanation: "Explanation | None"  # of a belief's confidence


class Root(NamedTuple):
    """A folder of memory, and why it is searched."""

    scope: str
    folder: str
    master: str | None
    exists: bool
    why: str


class Roots(NamedTuple):
    """Every folder and settings file that is in use."""

    roots: list[Root]
    cache: str
    state: str
    config: list[str]  # the settings files that are in use
    project_root: str = ""  # the project's top folder; outside any project, the working folder


class ScopeStats(NamedTuple):
    """The counts and the size of one scope."""

    scope: str
    live: int
    dead: int
    forgotten: int
    sections: dict[str, int]  # live entries
    entities: int
    fragments: int
    spooled: int
    bytes: int


class Context(NamedTuple):
    """A context tag, with its meaning and how many entries have it."""

    name: str
    definition: str | None  # None for one that entries use and nobody has defined
    entries: int


class Tags(NamedTuple):
    """The tags in use, each with its count of entries."""

    contexts: list[Context]
    entities: dict[str, int]
    topics: dict[str, int]


class Page(NamedTuple):
    """The viewer's file, and how many entries it shows."""

    file: str
    entries: int
