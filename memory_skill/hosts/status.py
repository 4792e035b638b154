"""Status: what memory holds here and how it reaches agents. It changes nothing."""

from typing import Any, NamedTuple

from memory_skill.api import Memory
from memory_skill.hosts.background import Outcome, last_outcome
from memory_skill.hosts.wiring import plan, sites
from memory_skill.model import PROJECT, USER, Entry, Filter
from memory_skill.operations.activity import Event, last_summary
from memory_skill.operations.hook_health import last_fired
from memory_skill.operations.master import OPEN_KINDS
from memory_skill.operations.overview import ScopeStats, stats
from memory_skill.operations.workspace import Workspace

_SETTINGS = ("shared", "auto_capture", "prompt_recall", "nudge")


class Wired(NamedTuple):
    host: str
    scope: str
    parts: tuple[str, ...]


class Status(NamedTuple):
    name: str
    root: str
    branch: str | None
    scopes: list[ScopeStats]
    open: dict[str, int]  # by kind, for this project
    checkpoint: Entry | None
    last_session: Event | None
    wired: list[Wired]
    hooks_ran: dict[str, str]  # by host: the last time in this project, in UTC
    settings: dict[str, Any]
    backfill: Outcome | None  # of the latest background run


def status(memory: Memory) -> Status:
    return memory._run(_status)


def _status(workspace: Workspace) -> Status:
    view = workspace.view()
    return Status(
        workspace.settings.name or (workspace.identity or workspace.root).name,
        str(workspace.root),
        workspace.repository.branch if workspace.repository else None,
        stats(workspace, "both"),
        {kind: view.count(Filter(kinds=(kind,), here=True)) for kind in OPEN_KINDS},
        next(iter(view.entries(Filter(kinds=("checkpoint",), here=True), 1)), None),
        last_summary(workspace),
        [
            Wired(name, USER if site.user else PROJECT, parts)
            for site in sites.all_sites(workspace)
            for name, parts in plan.wired(site).items()
        ],
        last_fired(workspace),
        {name: getattr(workspace.settings, name) for name in _SETTINGS},
        last_outcome(workspace),
    )
