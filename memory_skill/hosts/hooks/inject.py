"""Finding the entries that are worth showing unasked, and showing each once."""

from collections.abc import Iterable

from memory_skill.hosts.hooks.session import SHOWN, Session
from memory_skill.model import BOTH, Entry, Filter
from memory_skill.operations.recall import recall
from memory_skill.operations.workspace import Workspace

MOST_ENTRIES = 3
HELD = "held-"


def relevant(workspace: Workspace, query: str) -> list[Entry]:
    """This project's and the global entries that are above the relevance floor.

    An extractive summary only quotes other entries, so it would say them twice.
    """
    hits = recall(
        workspace,
        query,
        Filter(here=True),
        scope=BOTH,
        k=2 * MOST_ENTRIES,
        budget=None,
        floor=True,
        explain=False,
    )
    return [hit.entry for hit in hits if hit.entry.tags.get("summary") != "extractive"][:MOST_ENTRIES]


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
