"""The results of importing."""

from typing import NamedTuple

from memory_skill.model import Entry


class Skipped(NamedTuple):
    """Something in the source that did not come over."""

    where: str  # the file, and the line or record in it
    code: str  # for programs: secret, duplicate, shape and the others in docs/importing.md
    reason: str  # for people


class Imported(NamedTuple):
    """What an import added, ended and passed over."""

    status: str  # imported, spooled or dry-run
    source: str  # the path that was read
    format: str  # its format, or those of a project's several places
    added: int  # how many entries
    entries: list[Entry]  # those that were added
    superseded: list[str]  # entries from before, which the source has since changed or closed
    skipped: list[Skipped]  # what did not come over, and why


class ImportSource(NamedTuple):
    """A place that holds memory which could be imported."""

    path: str  # a file or a folder
    format: str | None  # None if it cannot be read
    entries: int  # how many it holds
    new: int  # how many an import would add
    problem: str | None = None  # why it cannot be read
