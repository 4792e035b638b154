"""Whether an entry is about a given error, and not only about the tool, the file or an error like it."""

import re
from collections.abc import Iterator

from memory_skill.index.analyser import analyse, words
from memory_skill.model import Entry
from memory_skill.search.query import LIGHT_TERMS

# What failures of every kind say.
_ANY_FAILURE = frozenset(
    analyse("""
    error err exception fail failure fatal panic problem warning warn cannot unable found run code exit
    status process complete test assert assertion expect actual receive equal true false none null nil
    undefined int str string list dict object type value key name file line call return invalid
    unexpected unknown traceback e AssertionError AttributeError IndexError KeyError NoneType RuntimeError
    RuntimeException TypeError ValueError ENOENT
    """)
)
# Where it happened says nothing about what happened.
_PLACE = r"\S*\.[A-Za-z]\w*(?::\d+|::|\(\d+,)\S*|(?<!\S)(?![@'\"`‘])\S*/\S*\.[A-Za-z]\w*\S*"
_QUOTED = r"(?<!\w)['\"`‘]([^\s'\"`‘’]+)['\"`’]"
_NAME = r"['\"`‘]?([\w@./-]*\w)['\"`’]?"
# Of an error that says something is missing, only that thing is distinctive.
_MISSING = (
    rf"(?i)(?:no module named|cannot import name|no such table:|"
    rf"(?:cannot|can't|could not|unable to|failed to) (?:find|resolve|locate|load)"
    rf" (?:module|package|crate|name|file|import)|can't resolve|command not found:"
    rf"|file or directory[:,](?: open)?) {_NAME}"
    rf"|(?<![\w@./-])(?!note:|error:){_NAME}(?:: (?:command )?not found(?!:)|(?<=['\"`’]) not found"
    rf"|: no such file| ENOENT$| is not (?:defined|recognized))"
)
_KIND = r"\b[A-Z]\w+(?:Error|Exception)\b"
_PORT = r"(?:(?<=[a-z\]]:)|(?<=\.\d:)|(?<=::1:)|(?<=port ))\d{4,5}\b"
# What says all by itself: TS2345, ECONNREFUSED, "code: 7403", or a linter's rule at the end of the line.
_ERROR_CODE = (
    r"\b[A-Z]+\d{3,}\b|\bE[A-Z]{5,}\b|\bERR_\w+|(?<=code: )\d{4,}|(?<![\w-])[a-z]+(?:-[a-z]+){2,}(?=[)\]]?$)"
)
_LEAST_CODE_DIGITS = 3  # a shorter number is a count
_ABOUT_MISSING = frozenset(analyse("import install package missing module command path venv dependency"))
# A long entry has many words by chance, so a message's words count only within a stretch of this many terms.
_STRETCH = 10
# It takes this many of them, or two that are this share of all.
_ENOUGH_WORDS = 3
_ENOUGH_SHARE = 0.7


def explains(entry: Entry, lines: list[str], command: str) -> bool:
    """Tell whether the entry has the distinctive words of one of the error's lines, or a cue that fits."""
    error = "\n".join(lines)
    said = set(analyse(error))
    if any(said >= (cue := set(analyse(text))) and cue - _ANY_FAILURE for text in entry.when):
        return True
    text = "\n".join((entry.title or "", entry.text, *entry.when))
    if _differ(_KIND, error, text) or _differ(_PORT, re.sub(_PLACE, " ", error), text):
        return False
    held = analyse(text)
    if missing := [(found[1] or found[2], line) for line in lines if (found := re.search(_MISSING, line))]:
        return any(_names_what_is_missing(name, line, held) for name, line in missing)
    expected = _ANY_FAILURE.union(analyse(command))
    return any(_shares_enough(re.sub(_PLACE, " ", line), held, expected) for line in lines)


def _differ(pattern: str, error: str, text: str) -> bool:
    """Tell whether both name such a thing, and never the same one."""
    ours, theirs = (set(re.findall(pattern, each)) for each in (error, text))
    return bool(ours and theirs and ours.isdisjoint(theirs))


def _names_what_is_missing(name: str, line: str, held: list[str]) -> bool:
    """Tell whether an entry has the name, or its package or file, near words about its absence."""
    spellings = {name, name.rpartition("/")[2], "" if "/" in name else name.partition(".")[0]}
    wholes = {terms[-1] for spelling in spellings if (terms := analyse(spelling))}
    rest = _ABOUT_MISSING.union(analyse(re.sub(_PLACE, " ", line))).difference(analyse(name))
    return any(wholes & stretch and rest & stretch for stretch in _stretches(held, wholes | rest))


def _shares_enough(line: str, held: list[str], expected: frozenset[str]) -> bool:
    """Tell whether an entry has the line's error code, the name that it is about, or much of its message."""
    about = [name for name in re.findall(_QUOTED, line) if len(analyse(name)) > 1]
    names = [*re.findall(_ERROR_CODE, line), *about]
    if not {term for name in names for term in analyse(name)[-1:] if term not in expected}.isdisjoint(held):
        return True
    # A name in camel case counts as two words. An exception's module says no more than the exception.
    said = words(re.sub(rf"\b(?:\w+\.)+(?={_KIND})|[_./-]", " ", line))
    worth = {terms[-1]: min(len(terms), 2) for word, terms in said if terms and not _is_count(word)}
    message = worth.keys() - expected
    needed = min(_ENOUGH_WORDS, _ENOUGH_SHARE * sum(worth[term] for term in message))
    return any(
        len(common) > 1 and common - LIGHT_TERMS and sum(worth[term] for term in common) >= needed
        for common in (message & stretch for stretch in _stretches(held, message))
    )


def _stretches(held: list[str], starts: set[str]) -> Iterator[set[str]]:
    return (set(held[at : at + _STRETCH]) for at, term in enumerate(held) if term in starts)


def _is_count(word: str) -> bool:
    return word.isdigit() and len(word) < _LEAST_CODE_DIGITS
