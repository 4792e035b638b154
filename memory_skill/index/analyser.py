"""Text to search terms. Entries and queries go through the same function.

A term holds only letters, digits, combining marks and the characters in `TERM_PUNCTUATION`, so it is
safe between quotes in a full-text query whatever the text was.
"""

import re
from collections.abc import Iterator
from itertools import chain, groupby

from memory_skill.index.english import IRREGULAR, STOP_WORDS

try:
    import Stemmer

    _stem_word = Stemmer.Stemmer("english", 0).stemWord
except ImportError:
    import snowballstemmer

    def _stem_word(word: str) -> str:
        """A stemmer keeps state while it works, so threads cannot share the one in Python."""
        return str(snowballstemmer.stemmer("english").stemWord(word))


TERM_PUNCTUATION = ".+#"  # as in 3.11, c++ and c#
# Longer runs are hashes or encoded data, which their start identifies as well as the whole.
MAX_TERM_LENGTH = 64
# Distinct words whose terms are kept: the vocabulary of a large store, in a few tens of megabytes.
CACHED_WORDS = 1 << 17

_PUNCTUATION = "!\"$%&'()*,-./:;<=>?@[\\]^_`{|}~"
_JOINERS = str.maketrans("-_/", "   ")
# Scripts written without spaces: Thai and Lao, Myanmar, Khmer, kana and Han, and Hangul, whose
# particles attach to the word.
_UNSPACED = (
    ("\u0e00", "\u0eff"),
    ("\u1000", "\u109f"),
    ("\u1780", "\u17ff"),
    ("\u3005", "\u9fff"),
    ("\uac00", "\ud7af"),
    ("\U00020000", "\U000323af"),
)
_NAME = re.compile(r"\b[cfCF](?:\+\+|#)|\w+(?:[-./:\\]+\w+)*", re.ASCII)
_WORD = re.compile(r"\d+(?:\.\d+)+|v(?=\d+\.\d)|[A-Za-z\d]+", re.ASCII)
_HUMP = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z][A-Z\d]*(?![a-z])|[A-Z]?[a-z\d]+", re.ASCII)


class _Cache(dict[str, tuple[str, ...]]):
    """Indexing looks up every word of every entry, and a dictionary does it quicker than `lru_cache`."""

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if len(self) >= CACHED_WORDS:
            self.clear()
        found = self[chunk] = _chunk_terms(chunk)
        return found


_remembered = _Cache().__getitem__


def analyse(text: str) -> list[str]:
    """The terms of a text, in order and with repeats."""
    return list(chain.from_iterable(map(_remembered, text.split())))


def name_terms(name: str) -> list[str]:
    """The terms of a name's words alone, so that `job-queue` and "job queue" are the same name."""
    return analyse(name.translate(_JOINERS))


def stem(word: str) -> str:
    """The term for one lower-case word."""
    term: str = _stem_word(IRREGULAR.get(word, word))
    return term[:MAX_TERM_LENGTH]


def _chunk_terms(chunk: str) -> tuple[str, ...]:
    """The terms of what stands between two spaces."""
    if not chunk.isascii():
        return tuple(_unicode_terms(chunk))
    word = chunk.strip(_PUNCTUATION)
    if word.isalpha() and (word.islower() or word.istitle()):
        word = word.lower()
        return () if word in STOP_WORDS else (stem(word),)
    return tuple(chain.from_iterable(map(_name_terms, _NAME.findall(_uncontracted(word)))))


def _uncontracted(word: str) -> str:
    base, apostrophe, ending = word.rpartition("'")
    if apostrophe and ending.lower() == "t":
        return ""  # don't, can't, isn't: all function words
    return base if apostrophe and ending.lower() in ("s", "d", "m", "ll", "re", "ve") else word


def _name_terms(name: str) -> Iterator[str]:
    """An identifier's parts and its whole, which is the same for `maxRetries` and `MAX_RETRIES`."""
    if name[-1] in "+#":
        yield name.lower()
        return
    words = _WORD.findall(name)
    for word in words:
        yield from _remembered(word) if len(words) > 1 else _word_terms(word)
    if len(words) > 1:
        yield stem("".join(words).lower())
    if len(words) > 2:
        for inner in map(_WORD.findall, _inner_names(name)):
            if 1 < len(inner) < len(words):
                yield stem("".join(inner).lower())


def _word_terms(word: str) -> Iterator[str]:
    parts = [word] if word[0].isdigit() else _HUMP.findall(word)
    yield from [_part_term(part) for part in parts if part.lower() not in STOP_WORDS]
    if len(parts) > 1:
        yield stem(word.lower())


def _inner_names(name: str) -> Iterator[str]:
    """The names within a longer one: `login_form.py` and `login_form` in `src/login_form.py:12`."""
    for segment in name.replace("\\", "/").replace(":", "/").split("/"):
        yield segment
        if "." in segment:
            yield from (piece for piece in segment.split(".") if "_" in piece)


def _part_term(part: str) -> str:
    plural_acronym = len(part) > 2 and part[-1] == "s" and part[:-1].isupper()
    return stem((part[:-1] if plural_acronym else part).lower())


def _unicode_terms(chunk: str) -> Iterator[str]:
    for script, characters in groupby(_folded(chunk), _script):
        run = "".join(characters)
        if script == "unspaced":
            yield from run
            yield from map(str.__add__, run, run[1:])
        elif run.isascii():
            yield from chain.from_iterable(map(_chunk_terms, run.split()))
        else:
            yield from _foreign_terms(run)


def _foreign_terms(run: str) -> Iterator[str]:
    for word in run.translate(dict.fromkeys(map(ord, _PUNCTUATION + "+#"), " ")).split():
        yield from _chunk_terms(word) if word.isascii() else (word.casefold()[:MAX_TERM_LENGTH],)


def _folded(chunk: str) -> str:
    """NFKC without accents on Latin and Greek letters, and with spaces for symbols."""
    import unicodedata

    kept = []
    for character in unicodedata.normalize("NFKD", chunk.replace("’", "'").replace("ß", "ss")):
        category = unicodedata.category(character)
        if "\u0300" <= character <= "\u036f" or "\ufe00" <= character <= "\ufe0f" or category == "Cf":
            continue
        kept.append(character if " " < character <= "~" or category[0] in "LMN" else " ")
    return unicodedata.normalize("NFC", "".join(kept))


def _script(character: str) -> str:
    unspaced = character >= "\u0e00" and any(low <= character <= high for low, high in _UNSPACED)
    return "unspaced" if unspaced else "spaced"
