"""From drafts to entries that a store can hold: with ids, linked by them, and within the entry limit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from memory_skill.gate.limits import ENTRY_CHARACTERS
from memory_skill.importers.drafts import Draft
from memory_skill.importers.splitting import split_text
from memory_skill.model import ARCHIVED, RETIRED, Entry


class Parts(NamedTuple):
    draft: Draft
    entries: list[Entry]  # one, unless the text had to be split


def into_parts(drafts: Sequence[Draft], id_of: Callable[[Draft, Entry], str]) -> list[Parts]:
    """`id_of` names a part. The first part of an entry that has an id arrives with it, the others without."""
    split = [
        Parts(draft, [part._replace(id=id_of(draft, part)) for part in _split(draft)]) for draft in drafts
    ]
    ids = {draft.seed or draft.entry.id: tuple(entry.id for entry in entries) for draft, entries in split}

    def renamed(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(id for name in names for id in ids.get(name, (name,)))

    for draft, entries in split:
        entries[0] = entries[0]._replace(
            supersedes=renamed((*draft.entry.supersedes, *draft.replaces)),
            derived_from=renamed(draft.entry.derived_from),
        )
    return split


def _split(draft: Draft) -> list[Entry]:
    entry = draft.entry
    if entry.status == ARCHIVED:  # only the file that held it said so
        entry = entry._replace(status=RETIRED, reason=ARCHIVED)
    first, *rest = split_text(entry.text, ENTRY_CHARACTERS)
    later = entry._replace(id="", supersedes=(), derived_from=())
    return [entry._replace(text=first), *(later._replace(text=text) for text in rest)]
