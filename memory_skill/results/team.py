"""The results of sharing memory with a team."""

from typing import NamedTuple

from memory_skill.model import Entry


class Doc(NamedTuple):
    file: str  # from the project root
    line: int  # of its first link into the area
    links: list[str]  # the area's paths that it links to


class Area(NamedTuple):
    paths: list[str]
    entries: list[Entry]
    threads: list[Entry]  # open threads, todos and risks
    docs: list[Doc]


class Member(NamedTuple):
    name: str  # git's user.name, which is what an entry carries as its author
    email: str = ""
    admin: bool = False

    def line(self) -> str:
        return self.name + (f" <{self.email}>" if self.email else "") + (" (admin)" if self.admin else "")


class RosterChange(NamedTuple):
    status: str  # added, removed, changed or unchanged
    member: Member
    members: list[Member]  # the whole roster afterwards


class Synced(NamedTuple):
    status: str  # synced or offline
    remote: str
    pulled: bool = False
    pushed: bool = False
    reason: str | None = None  # git's, when offline
