"""What the master shows. It depends on the folded entries alone, so every clone writes the same block."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from memory_skill.gate.secrets import mask
from memory_skill.index.index import Index
from memory_skill.index.view import View
from memory_skill.markdown import legacy, master
from memory_skill.model import (
    BELIEFS,
    ENTITY_SUMMARIES,
    EXPERIENCES,
    OPEN_KINDS,
    REFLECTIONS,
    WORLD_KNOWLEDGE,
    Entry,
    Filter,
)
from memory_skill.store import files
from memory_skill.store.store import MASTER, Store, is_fragment
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.quoting import gist

# About 70 lines in all: a third of what an agent loads, which leaves the person room for their own.
DEFAULT_LIMITS = {"max-world": 15, "max-beliefs": 10, "max-summaries": 10}
_MOST_PINNED = 30
_MOST_OPEN = 15
_TIED = 200  # entries past a limit that may still win a place on more than confidence and date
_SEVERITY = {"low": -1, "high": 1, "critical": 2}


def update_master(workspace: Workspace, store: Store, limits: Mapping[str, int] | None = None) -> None:
    """Bring our block in the master up to date."""
    file, text = current_master(workspace, store, limits)
    if legacy.is_generated(file.text):
        back_up(store, file)
    files.save(file, text)


def current_master(
    workspace: Workspace, store: Store, limits: Mapping[str, int] | None = None
) -> tuple[files.TextFile, str]:
    """Return the master as it is, and the text that it should have. `limits` are kept in it for later."""
    file = files.read(store.path(MASTER))
    chosen = {**master.recorded_limits(file.text), **(limits or {})}
    chosen = {name: most for name, most in chosen.items() if most != DEFAULT_LIMITS.get(name, most)}
    index = workspace.index(store)
    with contextlib.ExitStack() as stack:
        if any(map(is_fragment, index.state)):
            index = stack.enter_context(contextlib.closing(Index(store, None, folded=True)))
            index.refresh()
        view = View([index])
        text = file.text
        if legacy.is_generated(text):
            text = legacy.without_generated(text, view.entries(Filter(dead=True)))
        return file, master.with_block(text, _block(workspace, store, view, chosen))


def back_up(store: Store, file: files.TextFile) -> Path:
    """Keep a copy of the master beside the section files, never over an earlier one."""
    number = 1
    while True:
        path = store.inside(store.folder / f"MEMORY.md.{f'{number}.' if number > 1 else ''}bak")
        if not os.path.lexists(path):
            files.replace(path, file.data or b"", expected=None)
        if files.read_bytes(path) == file.data:
            return path
        number += 1


def _block(workspace: Workspace, store: Store, view: View, chosen: Mapping[str, int]) -> str:
    most = DEFAULT_LIMITS | dict(chosen)

    def link(section: str) -> str | None:
        path = store.folder / f"{section}.md"
        return Path(os.path.relpath(path, store.master.parent)).as_posix() if path.exists() else None

    def group(title: str, where: Filter, limit: int) -> master.Group:
        section = where.sections[0] if len(where.sections) == 1 else ""
        entries = sorted(view.entries(where, limit + _TIED, strongest=True), key=_weight, reverse=True)[
            :limit
        ]
        previews = [(entry.id, mask(_preview(entry), workspace.known_secrets)) for entry in entries]
        return master.Group(title, previews, view.count(where), link(section) if section else None)

    groups = [
        group("Pinned", Filter(pinned=True), _MOST_PINNED),
        group("Open work", Filter(kinds=OPEN_KINDS), _MOST_OPEN),
        group("World knowledge", Filter((WORLD_KNOWLEDGE,)), most["max-world"]),
        group("Beliefs", Filter((BELIEFS,)), most["max-beliefs"]),
        group("Entity summaries", Filter((ENTITY_SUMMARIES,)), most["max-summaries"]),
    ]
    # These two are not counted: every lesson would change the master, and so every merge.
    others = list(filter(None, map(link, (EXPERIENCES, REFLECTIONS))))
    return master.write_block(groups, others, chosen)


def _weight(entry: Entry) -> tuple[float, int, bool, int]:
    """Rank an entry for a place in the master. Among equals the newer stays first."""
    severity = _SEVERITY.get(entry.tags.get("severity", "").lower(), 0)
    return entry.confidence or 0, severity, entry.outcome == "failure", entry.sources or 1


def _preview(entry: Entry) -> str:
    """Return the text for an entry's line. The master is the same on any day, so it states a last day."""
    text = gist(entry.text) if entry.quotes_others else entry.text
    text = f"(until {entry.expires}) {text}" if entry.expires else text
    if entry.section == ENTITY_SUMMARIES and entry.entities:
        return f"**{entry.entities[0]}**: {text}"
    return f"{entry.kind}: {text}" if entry.kind else text
