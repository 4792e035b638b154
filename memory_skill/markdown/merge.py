"""What several lines with one id mean. The answer never depends on their order."""

from collections.abc import Mapping, Sequence
from typing import Any

from memory_skill.markdown.evidence_log import with_all_changes
from memory_skill.markdown.ids import base_id, text_digest
from memory_skill.markdown.seeds import spell
from memory_skill.model import FORGOTTEN, LIVE, RETRACTED, Entry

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
    base = base_id(lines[0].id)
    texts: dict[str, list[int]] = {}
    for place, line in enumerate(lines):
        digest = line.meta.get("of", "") if line.status == FORGOTTEN else text_digest(line.text)
        texts.setdefault(digest, []).append(place)
    if "" in texts:  # a tombstone that names no text hides them all
        texts = {"": list(range(len(lines)))}
    ids = _ids(base, {digest: max(lines[p].id for p in places) for digest, places in texts.items()})
    merged = []
    for digest, places in sorted(texts.items()):
        places.sort(key=lambda place: _precedence(lines[place]), reverse=True)
        merged.append((_unite([lines[place] for place in places])._replace(id=ids[digest]), places))
    return merged


def _ids(base: str, claims: Mapping[str, str]) -> dict[str, str]:
    """The id of each text, given by its digest. It keeps the one it claims unless another has more right."""
    ids: dict[str, str] = {}
    taken = set()
    for digest in sorted(claims, key=lambda digest: (digest[:2] != base[-2:], digest)):
        claim = claims[digest] if digest else base
        is_free = claim not in taken and (claim == base or claim.partition(".")[2] not in claims)
        ids[digest] = claim if is_free else f"{base}.{digest}"
        taken.add(ids[digest])
    return ids


def _precedence(line: Entry) -> tuple[Any, ...]:
    """What is united counts last, so that a merged line ranks as its winner did."""
    figures = (line.rev, line.updated or "", line.confidence or 0, line.sources or 0)
    names = (line.date, line.author, line.agent, line.session, line.branch, line.project)
    rest = (line.section, line.text, line.project_keys, line.confidence is None, line.sources is None)
    return line.status == FORGOTTEN, figures, [name or "" for name in names], rest, spell(line)


def _unite(lines: list[Entry]) -> Entry:
    """The first line wins. A death, or a correction, holds whichever `rev` recorded it.

    Where lines of one `rev` differ in a single value the greatest is taken, so that merging them in
    steps, as folds on several clones do, comes to the same.
    """
    winner = lines[0]
    fields: dict[str, Any] = {"supersedes": _union(lines, "supersedes")}
    if winner.status == FORGOTTEN:
        return winner._replace(**fields)
    if deaths := [line for line in lines if line.status != LIVE]:
        dead = max(deaths, key=lambda line: (line.status == RETRACTED, line.status, line.reason or ""))
        fields.update(status=dead.status, reason=dead.reason)
    ties = [line for line in lines if line.rev == winner.rev]
    fields |= {field: _union(ties, field) for field in _LISTS}
    for field in ("tags", "meta"):
        pairs = [pair for line in ties for pair in getattr(line, field).items()]
        fields[field] = dict(pairs) | dict(sorted(pairs))
    for field in ("context", "outcome", "kind", "topic", "pinned"):
        values = (getattr(line, field) for line in ties)
        fields[field] = max(filter(None, values), default=getattr(winner, field))
    return with_all_changes(winner._replace(**fields), lines)


def _union(lines: list[Entry], field: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(value for line in lines for value in getattr(line, field)))
