"""An extractive summary's text: the entries that say most about an entity, in their own words."""

import itertools
import re
from collections.abc import Collection, Sequence

from memory_skill.beliefs.decay import decayed
from memory_skill.gate.secrets import mask
from memory_skill.model import BELIEFS, EXPERIENCES, REFLECTIONS, WORLD_KNOWLEDGE, Entry

# Five quotes of this length make a paragraph of about 250 tokens at most.
_MOST_QUOTES = 5
_QUOTE_CHARACTERS = 170
BELIEVED_FROM = 0.5  # a quote shows no confidence, so it must at least be likelier than not
_ORDER = (WORLD_KNOWLEDGE, REFLECTIONS, BELIEFS, EXPERIENCES)


def choose(entries: Sequence[Entry], today: str) -> list[Entry]:
    """The best of each section in turn. Ties go by id, so that every clone makes the same choice."""
    held = [entry for entry in entries if not _is_doubted(decayed(entry, today))]
    ranked = sorted(
        held, key=lambda e: (e.pinned, e.as_stored().confidence or 0, e.date or "", e.id), reverse=True
    )
    groups = [[entry for entry in ranked if entry.section == section] for section in _ORDER]
    in_turn = (entry for turn in itertools.zip_longest(*groups) for entry in turn if entry)
    return sorted(itertools.islice(in_turn, _MOST_QUOTES), key=lambda entry: _ORDER.index(entry.section))


def _is_doubted(entry: Entry) -> bool:
    return entry.section == BELIEFS and entry.confidence is not None and entry.confidence < BELIEVED_FROM


def paragraph(sources: Sequence[Entry], secrets: Collection[str]) -> str:
    return " ".join(quote(source, secrets) for source in sources)


def quote(entry: Entry, secrets: Collection[str]) -> str:
    """A belief is not passed off as a fact, nor an event as the present."""
    text = words(entry, secrets)
    if entry.section == BELIEFS:
        return f"Believed: {text}"
    return f"Noted {entry.date}: {text}" if entry.section == EXPERIENCES and entry.date else text


def words(entry: Entry, secrets: Collection[str]) -> str:
    text = clip(entry.text, _QUOTE_CHARACTERS, secrets)
    return text + ("." if text[-1:].isalnum() else "")


def clip(text: str, most: int, secrets: Collection[str]) -> str:
    """One line, with … where it was cut. Secrets are masked first, since half of one goes unnoticed."""
    line = " ".join(mask(text, secrets).split())
    if len(line) <= most:
        return line
    head = line[:most]
    whole = re.match(rf".{{{most // 2},}}(?:[.!?](?= )|[。！？])", head)
    return f"{whole[0] if whole else head[: most // 2] + head[most // 2 :].rsplit(' ', 1)[0]} …"
