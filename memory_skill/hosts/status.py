"""How memory reaches agents here: the hosts' part of `status`."""

from typing import NamedTuple

from memory_skill.api import Memory
from memory_skill.hosts.wiring import plan, sites
from memory_skill.model import PROJECT, USER
from memory_skill.results.chats import BackfillOutcome


class Wired(NamedTuple):
    host: str
    scope: str
    parts: tuple[str, ...]


class Hosts(NamedTuple):
    wired: list[Wired]
    backfill: BackfillOutcome | None  # of the latest background run


def hosts_status(memory: Memory) -> Hosts:
    wired = [
        Wired(name, USER if site.user else PROJECT, parts)
        for site in sites.all_sites(memory.roots())
        for name, parts in plan.wired(site).items()
    ]
    return Hosts(wired, memory.last_backfill())
