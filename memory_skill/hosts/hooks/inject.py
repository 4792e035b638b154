"""What a session's model has been shown, and what waits to be."""

from collections.abc import Iterable

from memory_skill.hosts.hooks.session import SHOWN, WAITING, Session
from memory_skill.index.view import OTHER_PROJECT
from memory_skill.model import Entry
from memory_skill.operations.delivery.prompt_context import Shown
from memory_skill.workspace.workspace import Workspace

# Hooks may never catch up with a huge store. The command has no time limit, so the agent is told, once.
NOT_READY = "Memory is large, and is still being indexed. `memory-skill brief` finishes that and shows it."
TOLD_NOT_READY = SHOWN + "not-ready"


class ShownInSession(Shown):
    """Keys that outlast the hook's process, until the model's context is compacted or cleared."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def has(self, key: str) -> bool:
        return self._session.has(SHOWN + key)

    def claim(self, key: str) -> bool:
        return self._session.claim(SHOWN + key)


def postpone(session: Session, entries: Iterable[Entry]) -> None:
    """Keep entries for the next event that can carry them."""
    for entry in entries:
        session.claim(WAITING + entry.id)


def postponed(workspace: Workspace, session: Session) -> list[Entry]:
    """Take the entries that waited, but for those that have ended, been shown, or are another project's."""
    shown = ShownInSession(session)
    entries = (workspace.view().get(id) for id in session.release(WAITING))
    holding = (entry for entry in entries if entry and entry.live and OTHER_PROJECT not in entry.marks)
    return [entry for entry in holding if shown.admit(entry, strong=False)]
