"""A secret in a source costs its value, and nothing else."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from memory_skill.gate import secrets
from memory_skill.importers.drafts import Draft
from memory_skill.markdown.text import normalise
from memory_skill.model import Entry
from memory_skill.results.transfer import Skipped

_LABELS = ("topic", "author", "agent", "session", "branch", "project", "reason")
_LISTS = ("entities", "evidence", "causes", "caused_by", "enables", "prevents", "files")
_EMPTIED_LINES = re.compile(r"(\[redacted: [^\]\n]*\])\n{3,}")


def masked_file(name: str, text: str, known: Collection[str], skipped: list[Skipped]) -> str:
    """Mask a file before it is cut, since a cut could pass through a private key. Line numbers hold."""
    kept, position, line = [], 0, 1
    for kind, start, end in secrets.find(text, known):
        line += text.count("\n", position, start)
        skipped.append(_report(f"{name}:{line}", kind))
        line += (breaks := text.count("\n", start, end))
        kept += [text[position:start], secrets.MARK.format(kind), "\n" * breaks]
        position = end
    return "".join(kept) + text[position:]


def masked_drafts(drafts: Sequence[Draft], known: Collection[str], skipped: list[Skipped]) -> list[Draft]:
    """Mask every field of each draft. No id is made from a secret, or it could confirm a guess."""
    masked, seeds = [], {}
    for draft in drafts:
        entry, kinds = _masked(draft.entry, known)
        skipped += [_report(draft.where, kind) for kind in kinds]
        if kinds and draft.seed:
            seeds[draft.seed] = " ".join(["masked", entry.date or "", *entry.text.split()])
        masked.append(draft._replace(entry=entry))
    return [
        draft._replace(
            seed=seeds.get(draft.seed, draft.seed),
            replaces=tuple(seeds.get(seed, seed) for seed in draft.replaces),
        )
        for draft in masked
    ]


def _masked(entry: Entry, known: Collection[str]) -> tuple[Entry, list[str]]:
    """Return the entry without its secrets, and their kinds."""
    kinds: list[str] = []

    def mask(value: str) -> str:
        found = secrets.find(value, known)
        kinds.extend(finding.kind for finding in found)
        return secrets.mask(value, known) if found else value

    fields: dict[str, Any] = {name: mask(value) for name in _LABELS if (value := getattr(entry, name))}
    fields |= {name: tuple(map(mask, values)) for name in _LISTS if (values := getattr(entry, name))}
    for name in ("tags", "meta"):  # a name such as `password` is what gives its value away
        pairs = getattr(entry, name).items()
        fields[name] = {key: mask(f"{key}: {value}").removeprefix(f"{key}: ") for key, value in pairs}
    text = _EMPTIED_LINES.sub(r"\1\n\n", mask(normalise(entry.text)))
    return entry._replace(text=text, **fields), list(dict.fromkeys(kinds))


def _report(where: str, kind: str) -> Skipped:
    return Skipped(where, "secret", f"a secret ({kind}): its value is masked, and the rest is kept")
