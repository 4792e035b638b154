"""When a draft with the words of a live entry adds no entry, and what the existing one gains from it."""

from collections.abc import Callable
from typing import Any

from memory_skill.index.view import OTHER_PROJECT, View
from memory_skill.markdown.ids import short_hash
from memory_skill.model import BEFORE, EXPIRES, PROJECT, TITLE, USER, WHEN, Entry
from memory_skill.store.identity import Identity

SEEN = "seen"  # in `meta`: digests of the further sessions that learned the same
_GAINED = ("entities", "evidence", "causes", "caused_by", "enables", "prevents", "files")


def session_digest(session: str) -> str:
    """Return what stands for a session where its id may not go, as in the project scope."""
    return short_hash(f"session\n{session}", 6)


def covers(view: View, twin: Entry, draft: Entry) -> bool:
    """Whether the twin is shown wherever the draft would be, and tells of the same outcome."""
    if twin.outcome and draft.outcome and twin.outcome != draft.outcome:
        return False
    if draft.scope == PROJECT:
        return twin.scope == PROJECT
    if twin.scope == PROJECT:  # which a write to the user scope may not change
        return not draft.is_global and (twin.pinned or not draft.pinned)
    return twin.scope == USER and (twin.is_global or same_project(view, twin, draft))


def same_project(view: View, entry: Entry, draft: Entry) -> bool:
    """Whether two personal entries are of one project, or both global."""
    if entry.is_global or draft.is_global:
        return entry.is_global and draft.is_global
    if entry.project_keys == draft.project_keys:
        return True
    return view.learned_here(entry.project_keys) and view.learned_here(draft.project_keys)


def id_in_project(view: View, project: Identity, id_from: Callable[[str], str]) -> str:
    """Return the id of a personal entry that is made once in each project. `id_from` makes it of a key.

    An earlier run may have used any of the project's keys. Another project may share the first of them.
    """
    first, own = project.recorded[0], project.recorded[-1]
    for id in map(id_from, dict.fromkeys((first, *project.matches, own))):
        if (known := view.get(id)) and OTHER_PROJECT not in known.marks:
            return id
    return id_from(own if view.get(id_from(first)) else first)


def gains(twin: Entry, draft: Entry) -> dict[str, Any]:
    """Return the fields that the repeat adds to the text. From another session, it is one more source."""
    fields: dict[str, Any] = {}
    for name in _GAINED:
        known = {value.casefold() for value in getattr(twin, name)}
        if new := tuple(value for value in getattr(draft, name) if value.casefold() not in known):
            fields[name] = getattr(twin, name) + new
    fields |= {name: getattr(twin, name) or getattr(draft, name) for name in ("pinned", "outcome", "topic")}
    fields["tags"] = _gained_tags(twin, draft)
    seen = twin.meta.get(SEEN, "").split()
    if draft.session and draft.session != twin.session and session_digest(draft.session) not in seen:
        meta = {**twin.meta, SEEN: " ".join([*seen, session_digest(draft.session)])}
        fields |= {"sources": (twin.sources or 1) + 1, "meta": meta}
    return fields


def _gained_tags(twin: Entry, draft: Entry) -> dict[str, str]:
    """Return the twin's tags with the repeat's title, cues and last day, which may revive it."""
    tags = {**twin.tags, **{name: draft.tags[name] for name in (TITLE, EXPIRES) if name in draft.tags}}
    for name in (WHEN, BEFORE):
        if getattr(draft, name):
            tags[name] = "; ".join(dict.fromkeys((*getattr(twin, name), *getattr(draft, name))))
    if not draft.expires and twin.expires and twin.expires < (draft.date or ""):
        del tags[EXPIRES]
    return tags
