"""Entries by the entities that they are about, with aliases taken as one."""

from collections.abc import Iterable, Sequence

from memory_skill.index.view import View
from memory_skill.markdown.ids import short_hash
from memory_skill.model import ENTITY_SUMMARIES, Entry


def is_lesson(entry: Entry) -> bool:
    """Tell whether an entry is a lesson: not working state, which passes, nor a summary, which repeats."""
    return entry.kind is None and entry.section != ENTITY_SUMMARIES


def subject(view: View, entity: str) -> str:
    """Return the one name that an entity and its aliases go by."""
    return view.names(entity)[:2][-1] if view.aliases else entity.casefold()


def subjects(view: View, entry: Entry) -> set[str]:
    return {subject(view, entity) for entity in entry.entities}


def by_subject(view: View, entries: Iterable[Entry], *, first_only: bool = False) -> dict[str, list[Entry]]:
    """Group entries by subject, in the order given. `first_only` is for summaries, which have one."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        for name in dict.fromkeys(subject(view, e) for e in entry.entities[: 1 if first_only else None]):
            groups.setdefault(name, []).append(entry)
    return groups


def fingerprint(entries: Sequence[Entry]) -> str:
    """Return a digest that changes when an entry joins or leaves the set."""
    return short_hash(" ".join(sorted(entry.id for entry in entries)), 6)
