"""Whether a branch's name was taken up again, by git's reflogs. Hooks ask, so no git is started."""

import re
import time
from collections.abc import Iterator
from pathlib import Path


def was_reused(common_dir: Path, name: str, day: str) -> bool:
    """Tell whether, on a later day than this, a new branch took the name of one that was worked on here.

    A branch that was made again from its own commit, or from its copy on a remote, is the same branch.
    """
    made, message = next(_steps(common_dir / "logs/refs/heads" / name), (0, ""))
    if time.strftime("%Y-%m-%d", time.localtime(made)) <= day:
        return False
    start = message.partition("branch: Created from ")[2]
    if not start or start.endswith(f"/{name}") or re.fullmatch(r"[\da-f]{7,}", start):
        return False
    logs = (common_dir / "logs/HEAD", *common_dir.glob("worktrees/*/logs/HEAD"))
    left = f"checkout: moving from {name} to "
    steps = (step for log in logs for step in _steps(log))
    return any(moment < made and text.startswith(left) for moment, text in steps)


def _steps(log: Path) -> Iterator[tuple[int, str]]:
    """Yield the time and the message of each line of a reflog, oldest first."""
    try:
        with log.open(encoding="utf-8", errors="replace") as lines:
            for line in lines:
                if found := re.search(r"> (\d{1,10}) [+-]\d+\t(.*)", line):
                    yield int(found[1]), found[2]
    except (OSError, ValueError):
        return
