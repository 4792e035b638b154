"""What stays out of every chat for good: excluded chats, and what was forgotten.

The list is a file in the state folder that is only added to. It holds no text. A forgotten sentence is a
set of 16-bit checksums of its terms: many words share each, though a guess can be tested against them.
"""

import contextlib
import json
import math
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from memory_skill.errors import StoreError
from memory_skill.index.chat_entries import session_names
from memory_skill.index.chat_rows import term_codes
from memory_skill.model import Entry
from memory_skill.operations.chats import state
from memory_skill.results.chat_hits import PERSON, RECALLED, Turn
from memory_skill.store import files
from memory_skill.workspace.workspace import Workspace

REMOVED = "[forgotten]"

_FILE = "withheld.log"
_BITS = 0xFFFF
# A message says a forgotten sentence if it has this share of its terms, and at least three if it has them,
_SHARE = 0.6
_FEWEST_TERMS = 3
# within this many times as many terms. Further apart, common words meet by chance in any long message.
_SPREAD = 3
_MOST_HELD = 200  # turns of one exchange; a longer run of the agent's work counts as several
_SENTENCE_END = r"(?<=[.!?;])\s+|(?<=[。！？])|\n"


class Withheld:
    """The list as it is now."""

    def __init__(self, workspace: Workspace) -> None:
        self.excluded: set[str] = set()  # the ids of chats
        self.sessions: set[str] = set()  # the names that forgotten entries had for their chats
        self._sentences: list[frozenset[int]] = []
        lines = sorted({line for path in _paths(workspace) for line in _lines(path)})
        self.version = zlib.crc32(b"".join(lines))
        for line in lines:
            with contextlib.suppress(ValueError, TypeError, AttributeError):  # cut short by a kill
                record = json.loads(line)
                self.excluded.update(record.get("excluded", ()))
                self.sessions.update(record.get("sessions", ()))
                self._sentences += map(frozenset, record.get("sentences", ()))

    def is_behind_forgotten(self, id: str) -> bool:
        """Tell whether a forgotten entry was learned in this chat."""
        return bool(self.sessions) and not self.sessions.isdisjoint(spellings(id))

    def may_be_among(self, codes: Iterable[int]) -> bool:
        """Tell quickly whether a text with these terms could say something forgotten."""
        return bool(self._sentences) and bool(self._candidates({code & _BITS for code in codes}))

    def says_forgotten(self, text: str) -> bool:
        if not self._sentences:
            return False
        codes = [code & _BITS for code in term_codes(text)]
        return any(_stand_together(sentence, codes) for sentence in self._candidates(set(codes)))

    def without_forgotten(self, turns: Iterable[Turn]) -> Iterator[Turn]:
        """Yield the turns, with one mark in place of each exchange in which something forgotten is said."""
        if not self._sentences:
            yield from turns
            return
        exchange: list[Turn] = []
        for turn in turns:
            if turn.role == PERSON or len(exchange) == _MOST_HELD:
                yield from self._screened(exchange)
                exchange = []
            exchange.append(turn)
        yield from self._screened(exchange)

    def _screened(self, exchange: list[Turn]) -> list[Turn]:
        """Return an exchange, or the mark for it. What was recalled in it is never shown, and must pass."""
        shown = [turn for turn in exchange if turn.role != RECALLED]
        if not any(self.says_forgotten(turn.text) for turn in shown):
            return exchange
        return [shown[0]._replace(text=REMOVED), *(turn for turn in exchange if turn.role == RECALLED)]

    def _candidates(self, present: set[int]) -> list[frozenset[int]]:
        return [sentence for sentence in self._sentences if len(sentence & present) >= _needed(sentence)]


def add_excluded(workspace: Workspace, id: str) -> None:
    _add(workspace, {"excluded": [id]})


def add_forgotten(workspace: Workspace, entries: Sequence[Entry]) -> None:
    """Record the entries' titles and texts, whole and by sentence, and the chats they were learned in."""
    texts = [text for entry in entries for text in (entry.text, entry.title) if text]
    sentences = {
        tuple(sorted({code & _BITS for code in each})) for text in texts for each in _sentences(text)
    }
    sessions = sorted({name for entry in entries for name in session_names(entry)})
    _add(workspace, {"sessions": sessions, "sentences": sorted(sentences)})


def bring_home(workspace: Workspace) -> None:
    """Move what a sandboxed agent added in a temp folder to the state folder, if that can be written now."""
    home, *temporary = _paths(workspace)
    for path in temporary:
        with contextlib.suppress(OSError):
            if lines := _lines(path):
                _append(home, lines)
                path.unlink()


def spellings(id: str) -> tuple[str, str, str]:
    """Return the names that an entry may have for a chat. A project's entry has only a digest."""
    from memory_skill.write.repeats import session_digest

    digest = session_digest(id)
    return id, digest, session_digest(digest)


def says(messages: Sequence[Sequence[int]], terms: set[int], text: str) -> bool:
    """Tell whether any of the messages, which have these terms in all, says the text or a sentence of it."""
    near = (sentence for sentence in _sentences(text) if len(sentence & terms) >= _needed(sentence))
    return any(_stand_together(sentence, codes) for sentence in near for codes in messages)


def _sentences(text: str) -> set[frozenset[int]]:
    """Return the terms of a whole text, and of each sentence in it that has enough to be recognised."""
    parts = [frozenset(term_codes(part)) for part in re.split(_SENTENCE_END, text)]
    return {frozenset().union(*parts), *(part for part in parts if len(part) > _FEWEST_TERMS)} - {frozenset()}


def _needed(sentence: frozenset[int]) -> int:
    return max(math.ceil(_SHARE * len(sentence)), min(len(sentence), _FEWEST_TERMS))


def _stand_together(sentence: frozenset[int], codes: Sequence[int]) -> bool:
    places = [place for place, code in enumerate(codes) if code in sentence]
    window: Counter[int] = Counter()
    first = 0
    for place in places:
        window[codes[place]] += 1
        while place - places[first] >= _SPREAD * len(sentence):
            window -= Counter([codes[places[first]]])
            first += 1
        if len(window) >= _needed(sentence):
            return True
    return False


def _paths(workspace: Workspace) -> list[Path]:
    return [folder / _FILE for folder in state.folders(workspace)]


def _lines(path: Path) -> list[bytes]:
    try:
        return [line for line in path.read_bytes().splitlines() if line]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _add(workspace: Workspace, record: dict[str, Any]) -> None:
    paths = _paths(workspace)
    for path in paths:
        with contextlib.suppress(OSError):
            return _append(path, [json.dumps(record).encode()])
    raise StoreError(f"Neither {paths[0].parent} nor a temp folder can be written. Allow writing to one.")


def _append(path: Path, lines: Sequence[bytes]) -> None:
    """Add lines in one write. It starts a new line, in case the last was cut short."""
    state.make_private(path.parent)
    with path.open("ab", buffering=0) as stream:
        stream.write(b"\n" + b"\n".join(lines) + b"\n")
        os.fsync(stream.fileno())
    files.sync_folder(path.parent)
