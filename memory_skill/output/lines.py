"""An entry as one line, id first: cheap for a model to read, and quick for a person to skim."""

from collections.abc import Sequence

from memory_skill.gate.secrets import mask
from memory_skill.model import (
    BELIEFS,
    ENTITY_SUMMARIES,
    EXPERIENCES,
    FORGOTTEN,
    PROMOTED_TO,
    REFLECTIONS,
    WORLD_KNOWLEDGE,
    Entry,
)

_NOUNS = {
    EXPERIENCES: "experience",
    WORLD_KNOWLEDGE: "fact",
    BELIEFS: "belief",
    REFLECTIONS: "reflection",
    ENTITY_SUMMARIES: "summary",
}
BYTES_PER_TOKEN = 3.5  # prose has about 4; ids, code and other scripts have fewer


def entry_line(entry: Entry) -> str:
    """`id date scope (what it is) text`. A line break is shown as ↵, so no text can pose as an entry."""
    if entry.status == FORGOTTEN:
        how = "promoted" if PROMOTED_TO in entry.meta else FORGOTTEN
        return f"{entry.id} {entry.date or 'undated'} {entry.scope} ({how})"
    notes = [entry.kind or _NOUNS.get(entry.section, entry.section)]
    if entry.confidence is not None:
        notes[0] += f" {entry.confidence:.2f}"
    notes += [note for note in (entry.context, entry.outcome, entry.tags.get("severity")) if note]
    notes += ["extractive"] if entry.quotes_others else []
    notes += ["pinned"] if entry.pinned else []
    notes += [] if entry.live else [entry.status]
    notes += [
        f"from {entry.project or 'another project'}" if m == "other-project" else m for m in entry.marks
    ]
    subject = f"{entry.entities[0]}: " if entry.section == ENTITY_SUMMARIES and entry.entities else ""
    lines = entry.text.splitlines()
    if len(lines) > 1:  # a secret whose name is on the line above would not be recognised afterwards
        lines = mask(entry.text).splitlines()
    text = " ↵ ".join(line.strip() for line in lines if line.strip())
    return f"{entry.id} {entry.date or 'undated'} {entry.scope} ({', '.join(notes)}) {subject}{text}"


def tokens(text: str) -> int:
    """An estimate that needs no tokenizer, and errs on the high side."""
    return int(len(text.encode(errors="replace")) / BYTES_PER_TOKEN) + 1


def within_budget(entries: Sequence[Entry], budget: int | None) -> list[Entry]:
    """The entries whose lines fit, in order. One that is too long is passed over, never cut."""
    if budget is None:
        return list(entries)
    fitting = []
    for entry in entries:
        if (cost := tokens(entry_line(entry))) <= budget:
            budget -= cost
            fitting.append(entry)
    return fitting


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"
