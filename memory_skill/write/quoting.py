"""An extractive summary's text: the titles of the entries that say most about an entity, with their ids."""

import itertools
import re
from collections.abc import Collection, Sequence

from memory_skill.beliefs.decay import decayed
from memory_skill.gate.secrets import mask
from memory_skill.model import BELIEFS, EXPERIENCES, REFLECTIONS, WORLD_KNOWLEDGE, Entry
from memory_skill.output.lines import size, title_of

_MOST_LINES = 8
_TITLE_BYTES = (
    160  # a sentence; a longer entry with no title is not listed, since its start seldom has its point
)
_BELIEVED_FROM = 0.5  # a title shows no confidence, so it must at least be likelier than not
_ORDER = (WORLD_KNOWLEDGE, REFLECTIONS, BELIEFS, EXPERIENCES)
_HEAD = "Key entries:"
_PARAGRAPH_QUOTE = 170  # characters of each entry in a summary of the first release, which is a paragraph


def is_listable(entry: Entry, today: str) -> bool:
    """Tell whether a summary may list an entry: not one in doubt, nor one that it would outlive."""
    confidence = decayed(entry, today).confidence if entry.section == BELIEFS else None
    return not entry.expires and (confidence is None or confidence >= _BELIEVED_FROM)


def has_a_line(entry: Entry) -> bool:
    """Tell whether an entry can stand in a list uncut: by its title, or whole."""
    return size(entry.title or entry.text) <= _TITLE_BYTES


def choose(entries: Sequence[Entry]) -> list[Entry]:
    """Pick the best of each section in turn. Ties go by id, so that every clone makes the same choice."""
    ranked = sorted(
        entries, key=lambda e: (e.pinned, e.as_stored().confidence or 0, e.date or "", e.id), reverse=True
    )
    groups = [[entry for entry in ranked if entry.section == section] for section in _ORDER]
    in_turn = (entry for turn in itertools.zip_longest(*groups) for entry in turn if entry)
    return sorted(itertools.islice(in_turn, _MOST_LINES), key=lambda entry: _ORDER.index(entry.section))


def listing(sources: Sequence[Entry], secrets: Collection[str]) -> str:
    """Return a line for each source, or nothing for none. A belief is not passed off as a fact."""
    lines = [
        f"- {'Believed: ' * (e.section == BELIEFS)}{title_of(e, secrets, _TITLE_BYTES)} ({e.id})"
        for e in sources
    ]
    return "\n".join([_HEAD, *lines]) if lines else ""


def gist(text: str) -> str:
    """Return a list as its titles on one line. Any other text is returned as it is."""
    titles = re.findall(r"(?m)^- (.*) \(\S+\)$", text) if text.startswith(f"{_HEAD}\n") else []
    return "; ".join(titles) or text


def without(text: str, entry: Entry, secrets: Collection[str]) -> str:
    """Take an entry out of a summary that someone has edited, be it a list or the first release's paragraph.

    A line of a list is known by its id, since the title may have changed, or by its title.
    """
    text = re.sub(
        rf"(?m)(?:^[ \t]*|(?<= ))[-*+] (?:(?!\(\w{{10}}\)).)*\({re.escape(entry.id)}\)\n?", "", text
    )
    words = clip(entry.text, _PARAGRAPH_QUOTE, secrets)
    words += "." if words[-1:].isalnum() else ""
    titles = (title_of(each, secrets, _TITLE_BYTES) for each in (entry, entry._replace(tags={})))
    for quote in (f"Believed: {words}", f"Noted {entry.date}: {words}", words, *titles):
        text = text.replace(f"{quote} ", "").replace(quote, "") if quote else text
    return text.strip()


def clip(text: str, most: int, secrets: Collection[str]) -> str:
    """Return a text as one line, with … where it was cut. Secrets are masked first: half of one is missed."""
    line = " ".join(mask(text, secrets).split())
    if len(line) <= most:
        return line
    head = line[:most]
    whole = re.match(rf".{{{most // 2},}}(?:[.!?](?= )|[。！？])", head)
    return f"{whole[0] if whole else head[: most // 2] + head[most // 2 :].rsplit(' ', 1)[0]} …"
