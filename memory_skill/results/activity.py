"""The results of the activity log."""

from pathlib import Path
from typing import NamedTuple


class Event(NamedTuple):
    """A line of the log. One about an entry holds only its id, so that forgetting leaves nothing here."""

    time: str  # UTC, as 2026-11-02T09:30:00Z
    kind: str  # edit, command, failed, summary; or the working-state command that was run
    text: str = ""
    agent: str = ""
    session: str = ""
    id: str = ""


class Compacted(NamedTuple):
    """How many events stayed in the activity log, and how many moved to its archive."""

    kept: int
    archived: int
    archive: Path


class Capture(NamedTuple):
    """Whether activity is logged, and where."""

    auto_capture: bool
    log: Path
