"""What several lines with one id mean. The answer never depends on their order."""

from collections.abc import Sequence
from typing import Any

from memory_skill.markdown.ids import stem, text_digest
from memory_skill.model import FORGOTTEN, LIVE, Entry

_LISTS = ("entities", "evidence", "causes", "caused_by", "enables", "prevents", "files", "derived_from")


def tombstone(entry: Entry, today: str, **meta: str) -> Entry:
    """What forgetting leaves. It keeps `supersedes`, so that what the entry corrected stays dead."""
    meta = {"of": text_digest(entry.text), **meta}
    return Entry(
        "", FORGOTTEN, entry.id, entry.scope, today, supersedes=entry.supersedes, meta=meta, status=FORGOTTEN
    )


def merge(lines: Sequence[Entry]) -> list[tuple[Entry, list[int]]]:
    """Turn lines whose ids share a stem into entries, each with the places of its lines, winner first.

    One id on two texts is two entries: the text that the id was made for keeps it, and the other is
    known as `id.digest`.
    """
    if len(lines) == 1:
        return [(lines[0], [0])]
    base = stem(lines[0].id)
    texts: dict[str, list[int]] = {}
    for place, line in enumerate(lines):
        digest = line.meta.get("of", "") if line.status == FORGOTTEN else text_digest(line.text)
        texts.setdefault(digest, []).append(place)
    if "" in texts:  # a tombstone that names no text hides them all
        texts = {"": list(range(len(lines)))}
    claims = [digest for digest, places in texts.items() if all(lines[p].id == base for p in places)]
    owner = min(claims, key=lambda digest: (digest[:2] != base[-2:], digest), default=None)

    merged = []
    for digest, places in sorted(texts.items()):
        places.sort(key=lambda place: _precedence(lines[place]), reverse=True)
        id = base if digest == owner or not digest else f"{base}.{digest}"
        merged.append((_unite([lines[place] for place in places])._replace(id=id), places))
    return merged


def _precedence(line: Entry) -> tuple[bool, int, str, str]:
    return line.status == FORGOTTEN, line.rev, line.updated or "", repr(line)


def _unite(lines: list[Entry]) -> Entry:
    """The first line wins. A death, or a correction, holds whichever `rev` recorded it."""
    winner = lines[0]
    fields: dict[str, Any] = {"supersedes": _union(lines, "supersedes")}
    if winner.status == FORGOTTEN:
        return winner._replace(**fields)
    if dead := next((line for line in lines if line.status != LIVE), None):
        fields.update(status=dead.status, reason=dead.reason)
    ties = [line for line in lines if line.rev == winner.rev]
    fields |= {field: _union(ties, field) for field in _LISTS}
    for field in ("tags", "meta"):
        fields[field] = {key: value for line in reversed(ties) for key, value in getattr(line, field).items()}
    for field in ("context", "outcome", "kind", "topic", "pinned"):
        fields[field] = next(filter(None, (getattr(line, field) for line in ties)), getattr(winner, field))
    return winner._replace(**fields)


def _union(lines: list[Entry], field: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(value for line in lines for value in getattr(line, field)))
