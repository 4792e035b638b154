"""Which words are names and which are plain language, from the lists in `words/`."""

import functools
import pkgutil
import re
from bisect import bisect

from memory_skill.index.english import IRREGULAR, LIGHT_WORDS, STOP_WORDS

_BEGINNINGS = ("", "re", "un", "pre", "non", "sub", "mis", "auto", "multi")
_ENDINGS = ("", "s", "es", "d", "ed", "ing", "ly", "er", "ers", "able")
_SHORTEST_BASE = 4  # letters; with fewer, most made-up names would pass for a form of some word
_FRAGMENT = re.compile(r".*[-:_/]|[A-Za-z]{1,6}-\d+|[\W\d_]*")  # `DW-`, `view:`, `DW-12`, `3.11`


def is_technology(word: str) -> bool:
    """Tell whether a word, in any case, is a well-known language, tool or service."""
    return word.casefold() in _listed("technologies")


def may_be_technology(word: str) -> bool:
    """Tell whether a word is an everyday one that also names a technology, like Go."""
    return word.capitalize() in _listed("technologies")


@functools.lru_cache(maxsize=4_096)
def is_plain(word: str) -> bool:
    """Tell whether a lower-case word is ordinary English, or any developer's jargon."""
    if _is_listed(word):
        return True
    bases = {
        word.removeprefix(start).removesuffix(end) + mute
        for start in _BEGINNINGS
        for end in _ENDINGS
        for mute in ("", "e" * (end in ("ing", "able")))
    }
    return word.removesuffix("s") in _listed("jargon") or any(
        len(base) >= _SHORTEST_BASE and _is_listed(base) for base in bases
    )


def is_noun(word: str) -> bool:
    """Guess whether a lower-case word is a singular noun: it has a plural, and no form of an adjective."""
    plurals = (f"{word}s", f"{word}es", f"{word.removesuffix('y')}ies")
    adjectival = (f"{word}ly", f"{word}ness", f"{word}est")
    return any(map(is_english, plurals)) and not any(map(is_english, adjectival))


def is_english(word: str) -> bool:
    """Tell whether the dictionary has a word. Its lines are in order: a set of it takes too long to make."""
    lines = _lines("english")
    return word in lines[bisect(lines, f"{word}!") - 1].split()  # "!" sorts between a space and any letter


def is_name(entity: str) -> bool:
    """Tell whether an entity could be anyone's subject. Older stores hold others, like `Met` and `DW-`."""
    word = entity.casefold()
    if may_be_technology(word):
        return True
    empty = word in STOP_WORDS or word in LIGHT_WORDS or word in IRREGULAR
    vague = not _listed("vague").isdisjoint((word, word.removesuffix("s")))
    return not (empty or vague or _FRAGMENT.fullmatch(entity))


def _is_listed(word: str) -> bool:
    return is_english(word) or word in _listed("jargon")


@functools.cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(" ".join(_lines(name)).split())


@functools.cache
def _lines(name: str) -> list[str]:
    lines = (pkgutil.get_data("memory_skill.write", f"words/{name}.txt") or b"").decode().splitlines()
    return [line for line in lines if line and not line.startswith("#")]
