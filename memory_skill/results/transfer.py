"""The results of importing."""

from typing import NamedTuple

from memory_skill.model import Entry


class Skipped(NamedTuple):
    """Something in the source that became no entry. `code` is for programs and `reason` for people."""

    where: str
    code: str
    reason: str


class Imported(NamedTuple):
    status: str  # imported, spooled or dry-run
    source: str
    format: str
    added: int
    entries: list[Entry]  # those that were added
    superseded: list[str]  # entries from before, which the source has since changed or closed
    skipped: list[Skipped]


class ImportSource(NamedTuple):
    """A place that holds memory which could be imported."""

    path: str
    format: str | None
    entries: int
    new: int  # how many an import would add
    problem: str | None = None
