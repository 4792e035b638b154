"""The results of showing entries, and describing the stores."""

from collections.abc import Sequence
from typing import NamedTuple

from memory_skill.model import Entry


class ConfidenceStep(NamedTuple):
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
    entries: list[Entry]
    left_out: int
    subject: str | None = None
    more: Sequence[str] = ()  # for a subject: the ids of the first entries that did not fit


class Detail(NamedTuple):
    entry: Entry
    file: str | None
    line: int | None
    replaces: list[Entry]  # nearest first, back to the first version
    replaced_by: list[Entry]  # nearest first, on to the latest version
    explanation: "Explanation | None"  # of a belief's confidence


class Root(NamedTuple):
    scope: str
    folder: str
    master: str | None
    exists: bool
    why: str


class Roots(NamedTuple):
    roots: list[Root]
    cache: str
    state: str
    config: list[str]  # the settings files that are in use
    project_root: str = ""  # the project's top folder; outside any project, the working folder


class ScopeStats(NamedTuple):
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
    name: str
    definition: str | None  # None for one that entries use and nobody has defined
    entries: int


class Tags(NamedTuple):
    contexts: list[Context]
    entities: dict[str, int]
    topics: dict[str, int]


class Page(NamedTuple):
    file: str
    entries: int
