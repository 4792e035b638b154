"""How a personal entry and the project's entries are related. Only the user scope records that."""

from memory_skill.index.view import View
from memory_skill.markdown.ids import promoted_id
from memory_skill.model import PROJECT, PROMOTED_TO, SUPERSEDED, USER, Entry

PROMOTED_IN = "promoted-in"  # in the kept entry's `meta`: the memory folder that its copy was written to


def unpromoted(entry: Entry) -> dict[str, str]:
    """Return a personal entry's `meta` without the marks of waiting for its copy to be committed."""
    return {key: value for key, value in entry.meta.items() if key not in (PROMOTED_TO, PROMOTED_IN)}


def other_copy(view: View, entry: Entry) -> Entry | None:
    """The entry's counterpart in the other scope, after `promote --keep`."""
    if entry.scope == USER and entry.text:
        copy = view.get(promoted_id(entry))
        return copy if copy and copy.scope == PROJECT else None
    twins = view.twins(entry) if entry.scope == PROJECT and entry.text else []
    return next((twin for twin in twins if twin.scope == USER and promoted_id(twin) == entry.id), None)


def corrected_in_project(view: View, entry: Entry) -> list[Entry]:
    """The project's entries that a personal one corrects, at any remove, and that the team still sees."""
    chain, seen = [entry], {entry.id}
    for link in chain:
        if link.scope == USER:
            copy = other_copy(view, link) if link is not entry else None
            named = map(view.get, (*link.supersedes, link.meta.get(PROMOTED_TO, "")))
            for older in filter(None, (*named, copy)):
                if older.id not in seen:
                    seen.add(older.id)
                    chain.append(older)
    return [older for older in chain[1:] if is_live_for_team(view, older)]


def is_live_for_team(view: View, entry: Entry) -> bool:
    """Tell whether others see a project entry as live, though a personal correction may hide it."""
    if entry.scope != PROJECT or entry.live:
        return entry.scope == PROJECT
    hidden = entry.status == SUPERSEDED and not entry.reason
    return hidden and all(new.scope != PROJECT for new in view.replacements(entry))
