"""From drafts to entries that a store can hold: with ids, linked by them, and within the entry limit."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from memory_skill.gate.limits import ENTRY_CHARACTERS
from memory_skill.importers.drafts import Draft
from memory_skill.importers.passages import blocks
from memory_skill.model import ARCHIVED, RETIRED, TITLE, Entry

# Later parts open with the start of the first, so that a part found alone says what it is about.
TITLE_CHARS = 200


class Parts(NamedTuple):
    draft: Draft
    entries: list[Entry]  # one, unless the text had to be split


def into_parts(drafts: Sequence[Draft], id_of: Callable[[Draft, Entry], str]) -> list[Parts]:
    """Split each draft, and have `id_of` name the parts. Only a first part can arrive with an id."""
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
        entries[:] = _linked(entries)
    return split


def _linked(parts: list[Entry]) -> list[Entry]:
    """Have each part of a split text say which it is, and name those before and after it."""
    linked = []
    for n, part in enumerate(parts):
        tags = {
            "part": f"{n + 1} of {len(parts)}",
            "previous": parts[n - 1].id if n else "",
            "next": parts[n + 1].id if n + 1 < len(parts) else "",
            TITLE: part.title and f"{part.title} (part {n + 1} of {len(parts)})",
        }
        linked.append(part._replace(tags={**part.tags, **{key: tag for key, tag in tags.items() if tag}}))
    return linked if len(parts) > 1 else parts


def _split(draft: Draft) -> list[Entry]:
    entry = draft.entry
    if entry.status == ARCHIVED:  # no line can say so: it travels as retired until it is in the archive
        entry = entry._replace(status=RETIRED, reason=ARCHIVED)
    first, *rest = split_text(entry.text, ENTRY_CHARACTERS)
    later = entry._replace(id="", supersedes=(), derived_from=())
    return [entry._replace(text=first), *(later._replace(text=text) for text in rest)]


def split_text(text: str, limit: int) -> list[str]:
    """Cut a text where it is most natural, into parts of at most `limit` characters that hold all of it."""
    if len(text) <= limit:
        return [text]
    title = text.partition("\n")[0].lstrip("# ")[:TITLE_CHARS]
    room = limit - len(f"{title} (part {len(text)})\n\n")
    cutters = [_at_headings, _at_blocks, _at_lines, _at_words]
    first, *rest = (part.strip("\n") for part in _fit(text, room, cutters) if part.strip())
    return [first.rstrip(), *(f"{title} (part {n})\n\n{part.rstrip()}" for n, part in enumerate(rest, 2))]


def _fit(text: str, limit: int, cutters: Sequence[Callable[[str], list[str]]]) -> list[str]:
    if len(text) <= limit:
        return [text]
    if not cutters:
        return [text[start : start + limit] for start in range(0, len(text), limit)]
    parts = [""]
    for chunk in cutters[0](text):
        for small in _fit(chunk, limit, cutters[1:]):
            if len(parts[-1]) + len(small) > limit:
                parts.append("")
            parts[-1] += small
    return parts


def _at_headings(text: str) -> list[str]:
    return _before_lines(text, [block.start for block in blocks(text) if block.kind == "heading"])


def _at_blocks(text: str) -> list[str]:
    return _before_lines(text, [block.start for block in blocks(text)])


def _before_lines(text: str, starts: list[int]) -> list[str]:
    lines = _at_lines(text)
    return ["".join(lines[start:end]) for start, end in pairwise([0, *starts, len(lines)])]


def _at_lines(text: str) -> list[str]:
    return re.split(r"(?<=\n)", text)


def _at_words(text: str) -> list[str]:
    return re.split(r"(?<= )", text)
