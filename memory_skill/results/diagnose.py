"""The results of health and status."""

from typing import Any, NamedTuple

from memory_skill.model import Entry
from memory_skill.results.activity import Event
from memory_skill.results.reading import ScopeStats


class Finding(NamedTuple):
    """One result of a health check."""

    check: str  # what was examined, such as "store" or "wiring"
    status: str  # "ok", "note" or "problem"; after `doctor --fix` also "fixed" or "cleared"
    message: str
    fixable: bool = False  # by `doctor --fix`


class Status(NamedTuple):
    """What memory holds in a project, and whether hooks have been at work there."""

    name: str  # the project's
    root: str  # its top folder
    branch: str | None  # None without git, and on a detached HEAD
    scopes: list[ScopeStats]  # the user's first
    open: dict[str, int]  # the open work of this project, by kind
    checkpoint: Entry | None  # the latest
    last_session: Event | None  # how the last session ended, from the activity log
    hooks_ran: dict[str, str]  # by host: the last time in this project, in UTC
    settings: dict[str, Any]  # those that decide what the hooks do
    fold_due: bool = False  # whether the project's fragments have piled up, as on a protected branch
