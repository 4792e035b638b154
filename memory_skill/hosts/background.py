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
from memory_skill.store.places import absolute
from memory_skill.workspace.workspace import Workspace

# Set for the agent and all that it starts, so that its own session-start hook does nothing.
INSIDE_RUN = "MEMORY_SKILL_BACKGROUND"
NOTE = "background"
RUNNING = "running"

DAY_SECONDS = 24 * 60 * 60
DEFAULT_MINUTES = 15  # five chats take a few minutes
MAX_MINUTES = 12 * 60  # so a run has always ended before the next is due
# A run that has said nothing this long after its time limit was killed, or the machine was shut down.
SILENCE_SECONDS = 60


class Job(NamedTuple):
    command: list[str]
    seconds: float


class Outcome(NamedTuple):
    status: str  # running, finished, unrecorded, failed, timed-out or interrupted
    started: str  # local time
    project: str
    message: str


def start_if_due(workspace: Workspace, session: str | None = None) -> bool:
    """Returns whether a process was started. `session` is the chat that is opening, which is left alone."""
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
    """None unless the person has opted in."""
    given, file = workspace.settings.backfill, workspace.user_config
    command, minutes = given.get("command"), given.get("timeout_minutes", DEFAULT_MINUTES)
    if not command:
        return None
    if _comes_with_project(workspace):
        raise ConfigError(
            f'{file} is inside the project, so its "backfill" command is not run. Move the file.'
        )
    if not isinstance(command, list) or not all(isinstance(word, str) for word in command):
        raise ConfigError(f'{file}: "backfill.command" must be a list of words, like ["claude", "-p"].')
    if type(minutes) not in (int, float) or not 0 < minutes <= MAX_MINUTES:
        raise ConfigError(f'{file}: "backfill.timeout_minutes" must be above 0 and at most {MAX_MINUTES}.')
    return Job([os.path.expanduser(command[0]), *command[1:]], minutes * 60)


def is_due(workspace: Workspace) -> bool:
    """A run that failed counts too: a broken command must not be tried at every session."""
    started = state.load(workspace, NOTE).get("started")
    return not isinstance(started, int | float) or abs(time.time() - started) >= DAY_SECONDS


def last_outcome(workspace: Workspace) -> Outcome | None:
    """How the latest background run went, in whichever project; None if there has been none."""
    match state.load(workspace, NOTE):
        case {"started": float(started), "deadline": float(deadline), "status": str(status), **note}:
            message = str(note.get("message", ""))
            if status == RUNNING and time.time() > deadline + SILENCE_SECONDS:
                status, message = "interrupted", "It never reported back. Unmined chats stay pending."
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(started))
            return Outcome(status, when, str(note.get("project", "")), message)
    return None


def _comes_with_project(workspace: Workspace) -> bool:
    """A project's host settings can point MEMORY_SKILL_CONFIG_PATH or MEMORY_SKILL_HOME into it."""
    project = workspace.repository.root if workspace.repository else workspace.root
    return workspace.user_config.is_relative_to(project) and not absolute("~").is_relative_to(project)
