"""Keep recalled text from being learned again when the agent repeats it."""

import re
import zlib
from array import array
from collections.abc import Iterable, Iterator
from itertools import groupby

from memory_skill.importers.transcripts.events import AGENT, RECALLED
from memory_skill.results.chat_hits import Turn

REMOVED = "[recalled]"
# Texts are compared by runs of this many words, the length of the shortest useful entry.
RUN = 3
# Within a sentence, less than this in common is chance. Bytes, since five CJK characters are two words.
MIN_QUOTE_WORDS = 5
MIN_QUOTE_BYTES = 24
# At least this many of the latest runs are held, which is about what fits in an agent's context.
MAX_RUNS = 100_000

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"[^\W{_UNSPACED}]+"
_WORD = re.compile(rf"[{_UNSPACED}]|{_LETTERS}(?:[./:'-]{_LETTERS})*")
_CLAUSE_BREAK = re.compile(r'[\n.:;!?"“”>。：；！？「」]')


def without_recalled(turns: Iterable[Turn], recalled: "Recalled | None" = None) -> Iterator[Turn]:
    """Drop what memory gave the agent, and cut its later quotations of that.

    The person's words stay: saying a thing again is evidence for it. `recalled` is what memory gave
    the agent before these turns, and is added to.
    """
    recalled = recalled or Recalled()
    for turn in turns:
        if turn.role == RECALLED:
            recalled.add(turn.text)
        elif turn.role == AGENT:
            yield turn._replace(text=recalled.cut_from(turn.text))
        else:
            yield turn


class Recalled:
    """Checksums of the runs of words that memory gave the agent. `packed` is an earlier one's `pack()`."""

    def __init__(self, packed: bytes = b"") -> None:
        self._newer: set[int] = set(array("I", packed))
        self._older: set[int] = set()

    def pack(self) -> bytes:
        return array("I", [*self._older, *self._newer][-2 * MAX_RUNS :]).tobytes()

    def add(self, text: str) -> None:
        if len(self._newer) > MAX_RUNS:
            self._older, self._newer = self._newer, set()
        self._newer.update(_runs(_WORD.findall(text.replace("\\n", " "))))  # it may be JSON

    def cut_from(self, text: str) -> str:
        if not self._newer:
            return text
        kept, position = [], 0
        for start, end in self._quotations(text):
            if start >= position:
                kept += [text[position:start], REMOVED]
            position = end
        return "".join([*kept, text[position:]])

    def _quotations(self, text: str) -> Iterator[tuple[int, int]]:
        words = list(_WORD.finditer(text))
        known = (run in self._newer or run in self._older for run in _runs([word[0] for word in words]))
        first = 0
        for is_known, runs in groupby(known):
            count = len(list(runs))
            last = first + count + RUN - 2
            if is_known and (_long(words, first, last) or _whole_clause(words, first, last)):
                yield words[first].start(), words[last].end()
            first += count


def _runs(words: list[str]) -> Iterator[int]:
    folded = [word.casefold().encode(errors="replace") for word in words]
    return map(zlib.crc32, map(b" ".join, zip(*(folded[offset:] for offset in range(RUN)), strict=False)))


def _long(words: list[re.Match[str]], first: int, last: int) -> bool:
    text = words[first].string[words[first].start() : words[last].end()]
    return last - first + 1 >= MIN_QUOTE_WORDS and len(text.encode(errors="replace")) >= MIN_QUOTE_BYTES


def _whole_clause(words: list[re.Match[str]], first: int, last: int) -> bool:
    return _breaks_before(words, first) and _breaks_before(words, last + 1)


def _breaks_before(words: list[re.Match[str]], index: int) -> bool:
    if index in (0, len(words)):
        return True
    return bool(_CLAUSE_BREAK.search(words[index].string, words[index - 1].end(), words[index].start()))
