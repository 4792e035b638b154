"""Taking lines out of a log that hooks may be appending to."""

from collections.abc import Callable
from pathlib import Path

from memory_skill.store import files

_TRIES = 5  # hooks append without a lock


def remove_lines(log: Path, is_unwanted: Callable[[str], bool]) -> None:
    """Write the log anew without the unwanted lines, if it has any."""
    files.remove_temporaries(log)
    for tries_left in reversed(range(_TRIES)):
        file = files.read(log)
        kept = [line for line in file.text.split("\n") if not is_unwanted(line)]
        try:
            if file.data is not None:
                files.save(file, "\n".join(kept))
            return
        except files.ChangedError:
            if not tries_left:
                raise
