"""Putting entries before the model, each once a session."""

from collections.abc import Iterable

from memory_skill.hosts.hooks.session import SHOWN, Session
from memory_skill.model import Entry
from memory_skill.workspace.workspace import Workspace

HELD = "held-"  # starts the marks of entries that wait for an event which can carry them

# Hooks may never catch up with a huge store. The command has no time limit, so the agent is told, once.
NOT_READY = "Memory is large, and is still being indexed. `memory-skill brief` finishes that and shows it."
TOLD_NOT_READY = SHOWN + "not-ready"


def unseen(session: Session, entries: Iterable[Entry]) -> list[Entry]:
    """Those that the session has not been shown. From now on it has."""
    return [entry for entry in entries if session.claim(SHOWN + entry.id)]


def hold(session: Session, entries: Iterable[Entry]) -> None:
    """Keep entries for the next event that can carry them."""
    for entry in entries:
        session.claim(HELD + entry.id)


def held(workspace: Workspace, session: Session) -> list[Entry]:
    entries = (workspace.view().get(id) for id in session.release(HELD))
    return unseen(session, (entry for entry in entries if entry and entry.live))


def block(workspace: Workspace, groups: dict[str, list[Entry]]) -> str:
    """The entries under their headings, fenced. Nothing when there are none."""
    if not any(groups.values()):
        return ""
    from memory_skill.output.fence import fenced, injected_line

    lines = []
    for heading, entries in groups.items():
        if entries:
            lines += [heading, *(injected_line(entry, workspace.known_secrets) for entry in entries)]
    return fenced(lines)
