"""The results of health and status."""

from typing import Any, NamedTuple

from memory_skill.model import Entry
from memory_skill.results.activity import Event
from memory_skill.results.reading import ScopeStats


class Finding(NamedTuple):
    check: str
    status: str
    message: str
    fixable: bool = False  # by `doctor --fix`


class Status(NamedTuple):
    name: str
    root: str
    branch: str | None
    scopes: list[ScopeStats]
    open: dict[str, int]  # by kind, for this project
    checkpoint: Entry | None
    last_session: Event | None
    hooks_ran: dict[str, str]  # by host: the last time in this project, in UTC
    settings: dict[str, Any]
