"""What a reader of an outside format hands back."""

from typing import NamedTuple

from memory_skill.model import EXPERIENCES, SUPERSEDED, Entry
from memory_skill.results.transfer import Skipped


class Draft(NamedTuple):
    """An entry that is not yet stored.

    `seed` is what its id is made from, so it is the same at every reading and names no folder. An
    entry in one of our own formats has an id already, and no seed.
    """

    entry: Entry
    where: str  # file and line, for the report
    seed: str = ""
    replaces: tuple[str, ...] = ()  # the seeds of the drafts that this one supersedes
    origin: str = ""  # the file, or the record in it, if a later edit of that is a correction
    placed: bool = False  # it is from a user scope, so it says itself which project it belongs to, if any
    lines: tuple[range, ...] = ()  # of its Markdown file, counted from 1; none if it is the whole file
    earlier: tuple["Draft", ...] = ()  # what the first release made of those lines, if it cut them otherwise
    mends: bool = False  # the first release read its file in the wrong encoding

    @property
    def file(self) -> str:
        return self.where.rpartition(":")[0] if self.lines else self.where


class SourceContents(NamedTuple):
    """All that one source holds. `format` is the name that reports give it."""

    format: str
    drafts: list[Draft]
    skipped: list[Skipped]


def outside_link(where: str) -> Skipped:
    return Skipped(where, "link", "links outside the folder: import it by its own path")


def closed(work: Draft, verb: str, date: str | None) -> list[Draft]:
    """Return a finished todo or risk, and the entry that closes it."""
    entry = work.entry
    closing = Entry(f"{verb}: {entry.text}", EXPERIENCES, date=date or entry.date, topic=entry.topic)
    return [
        work._replace(entry=entry._replace(status=SUPERSEDED)),
        Draft(closing, work.where, f"{work.seed}\nclosed", replaces=(work.seed,), lines=work.lines),
    ]
