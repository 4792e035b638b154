"""What the stores know of the chats that their entries were learned in."""

import json
from collections.abc import Collection

from memory_skill.index.view import View
from memory_skill.model import FORGOTTEN, PROMOTED_TO, Entry

_AMONG = "IN (SELECT value FROM json_each(?))"


def learned_in(view: View, sessions: Collection[str]) -> list[Entry]:
    """Return the entries, dead or alive, that have one of these names for their chat."""
    return _select(view, f"section != ? AND session {_AMONG}", FORGOTTEN, json.dumps(list(sessions)))


def ended(view: View) -> list[Entry]:
    """Return the entries that are retracted, superseded or otherwise dead, and still have their text."""
    dead = "status != 'live' OR id IN (SELECT target FROM links)"
    return _select(view, f"section != ? AND ({dead})", FORGOTTEN)


def forgotten_sessions(view: View) -> set[str]:
    """Return the names that tombstones have for the chats of their entries."""
    tombstones = _select(view, "section = ? AND session IS NOT NULL", FORGOTTEN)
    return {name for each in tombstones if PROMOTED_TO not in each.meta for name in session_names(each)}


def session_names(entry: Entry) -> set[str]:
    """Return an entry's names for the chat that it was learned in, and for those that repeated it."""
    return {entry.session or "", *entry.meta.get("seen", "").split()} - {""}


def _select(view: View, condition: str, *values: str) -> list[Entry]:
    found = (
        view.select(index, f"id IS NOT NULL AND {condition}", values) for index in view.indexes if index.state
    )
    return [entry for entries in found for entry in entries.values()]
