"""The opt-in background run: the person's own agent command follows ref/backfill.md, at most once a day.

The session-start hook calls `start_if_due`, which decides cheaply and leaves the rest to a detached
process (background_run.py).
"""

import os
import sys
import time
from typing import Any, NamedTuple

from memory_skill.errors import ConfigError
from memory_skill.operations.chats import state
from memory_skill.operations.chats.consent import settings_come_with_project
from memory_skill.operations.chats.state import NOTE
from memory_skill.workspace.workspace import Workspace

# Set for the agent and all that it starts, so that its own session-start hook does nothing.
INSIDE_RUN = "MEMORY_SKILL_BACKGROUND"

DAY_SECONDS = 24 * 60 * 60
DEFAULT_MINUTES = 15  # five chats take a few minutes
MAX_MINUTES = 12 * 60  # so a run has always ended before the next is due


class Job(NamedTuple):
    command: list[str]
    seconds: float


def start_if_due(workspace: Workspace, session: str | None = None) -> bool:
    """Start a run if one is due, and return whether it was. The chat `session` is opening, and left alone."""
    if workspace.environ.get(INSIDE_RUN) or configured_job(workspace) is None or not is_due(workspace):
        return False
    import subprocess

    detached: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    # -P: a folder in the project that is named like a module must not be imported in its place.
    command = [sys.executable, "-P", "-m", "memory_skill.hosts.background_run"]
    subprocess.Popen(
        [*command, str(workspace.root), str(workspace.home), session or ""],
        env=workspace.environ,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **detached,
    )
    return True


def configured_job(workspace: Workspace) -> Job | None:
    """Return the command and its time limit, or None unless the person has opted in."""
    given, file = workspace.settings.backfill, workspace.user_config
    command, minutes = given.get("command"), given.get("timeout_minutes", DEFAULT_MINUTES)
    if not command:
        return None
    if settings_come_with_project(workspace):
        raise ConfigError(
            f'{file} is inside the project, so its "backfill" command is not run. Move the file.'
        )
    if not isinstance(command, list) or not all(isinstance(word, str) for word in command):
        raise ConfigError(f'{file}: "backfill.command" must be a list of words, like ["claude", "-p"].')
    if type(minutes) not in (int, float) or not 0 < minutes <= MAX_MINUTES:
        raise ConfigError(f'{file}: "backfill.timeout_minutes" must be above 0 and at most {MAX_MINUTES}.')
    return Job([os.path.expanduser(command[0]), *command[1:]], minutes * 60)


def is_due(workspace: Workspace) -> bool:
    """Tell whether a day has passed since the last run. A failed one counts, or it would never stop."""
    started = state.load(workspace, NOTE).get("started")
    return not isinstance(started, int | float) or abs(time.time() - started) >= DAY_SECONDS
