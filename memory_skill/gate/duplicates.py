"""What counts as a true repeat. Anything less alike is a different memory, and is stored."""

import re
import unicodedata

from memory_skill.model import CONTEXTS, ENTITY_SUMMARIES, Entry

# Punctuation that ends a sentence, not the dots of `pip install -e .` or `go test ./...`.
_ENDING = re.compile(r"(?:(?<=[\w)\]\"'`”’%+#*])[.…;,]+|(?<![!?。！？ ])[ !?。！？]+)\Z")
_LONGEST_ENDING = 12


def wording(text: str) -> str:
    """Return the text without its case, spacing and end punctuation."""
    plain = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    ending = _ENDING.search(plain, max(len(plain) - _LONGEST_ENDING, 1))
    return plain[: ending.start()] if ending else plain


def repeat_key(entry: Entry) -> str:
    """Return a key that is equal for repeats. A todo never repeats a lesson, nor a fact a belief."""
    subject = entry.entities[0].casefold() if entry.section == ENTITY_SUMMARIES and entry.entities else ""
    name = entry.context if entry.section == CONTEXTS else ""
    return f"{entry.section}\n{entry.kind or ''}\n{subject}{name}\n{wording(entry.text)}"
