"""The results of sharing memory with a team."""

from typing import NamedTuple

from memory_skill.model import Entry


class Doc(NamedTuple):
    """A Markdown file that links to some files of an area, or names them in backticks."""

    file: str  # from the project root
    line: int  # of its first link into the area
    links: list[str]  # the area's paths that it links to


class Area(NamedTuple):
    """What is known about some files."""

    paths: list[str]  # the files, folders and globs, from the project root
    entries: list[Entry]  # those about the very file come first
    threads: list[Entry]  # open threads, todos and risks
    docs: list[Doc]  # in the order of their paths


class Member(NamedTuple):
    """A person on a project's roster."""

    name: str  # git's user.name, which is what an entry carries as its author
    email: str = ""  # git's user.email, by which they are known if the name differs
    admin: bool = False  # an admin may end anyone's entries, and change the roster

    def line(self) -> str:
        """Return the member as the roster spells them."""
        return self.name + (f" <{self.email}>" if self.email else "") + (" (admin)" if self.admin else "")


class RosterChange(NamedTuple):
    """What was done to the roster."""

    status: str  # added, removed, changed or unchanged
    member: Member  # the one concerned
    members: list[Member]  # the whole roster afterwards


class Synced(NamedTuple):
    """The outcome of a sync of the user scope."""

    status: str  # synced or offline
    remote: str  # its address
    pulled: bool = False  # whether another machine had changes
    pushed: bool = False  # whether this one had
    reason: str | None = None  # git's, when offline
