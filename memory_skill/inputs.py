"""The shapes of plans and filters, so that a type checker catches a misspelt key. They are plain dicts."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from memory_skill.model import Names, Scope, WriteScope

_ReservedWords = TypedDict("_ReservedWords", {"from": Names, "global": bool, "caused-by": Names}, total=False)


class _Fields(_ReservedWords, total=False):
    """The entry that a change is about, and the fields of `Memory.remember`."""

    id: str | Sequence[str]
    rev: int | list[int]
    version: str | list[str]
    reason: str | None
    scope: WriteScope
    text: str
    section: str | None
    date: str | datetime.date | None
    title: str | None
    when: Names
    before: Names
    expires: str | datetime.date | None
    context: str | None
    outcome: str | None
    kind: str | None
    topic: str | None
    confidence: float | str | None
    sources: int | Sequence[str] | None
    pin: bool | None
    pinned: bool | None
    tags: Mapping[str, str] | None
    entities: Names
    evidence: Names
    causes: Names
    caused_by: Names
    enables: Names
    prevents: Names
    files: Names
    supersedes: Names
    derived_from: Names
    author: str | None
    agent: str | None
    session: str | None


class Change(_Fields, total=False):
    """One change of a plan. Without an `action` it adds an entry."""

    action: Literal["add", "supersede", "drop", "retract", "retag", "define"]


class Verdict(_Fields, total=False):
    """A judge's answer to an item of the reflect worklist."""

    action: Literal[
        "reinforce", "weaken", "contradict", "unrelated", "add", "supersede", "merge", "establish", "close",
        "keep", "retract", "retag",
    ]  # fmt: skip
    ids: Names
    by: Names
    key: str


class _Origin(TypedDict, total=False):
    """What a plan says besides its changes."""

    contexts: Mapping[str, str]
    session: str | None
    agent: str | None
    reason: str | None


class Plan(_Origin, total=False):
    """Changes to one scope, which are committed together. `contexts` defines new ones for them to use."""

    scope: WriteScope
    changes: Sequence[Change]


class ReflectPlan(_Origin, total=False):
    """Verdicts that are committed together. `scope` may narrow the one that reflect was asked for."""

    scope: Scope
    changes: Sequence[Verdict]


Verdicts = ReflectPlan | Sequence[Verdict]


class Filters(TypedDict, total=False):
    """The keyword arguments that `recall` and `list` share."""

    section: str | Sequence[str] | None
    entity: str | None
    context: str | None
    kind: str | Sequence[str] | None
    topic: str | None
    author: str | None
    agent: str | None
    branch: str | None
    since: str | datetime.date | None
    until: str | datetime.date | None
    state: Literal["active", "shipped", "conversation"] | None
    pinned: bool
    here: bool
    all: bool
