"""How two entries on one matter relate: they disagree, tell of the same failure, or repeat each other.

Each is a guess from the wording, for a judge to settle. The telltale words are English.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memory_skill.beliefs.records import ENOUGH_SOURCES
from memory_skill.index.analyser import analyse
from memory_skill.model import BELIEFS, EXPERIENCES, REFLECTIONS, Entry
from memory_skill.write.likeness import LEAST_ALIKE, Corpus, Pair, terms_of

DISAGREE, RECUR, REPEAT = "disagree", "recur", "repeat"

_SAME_MATTER = 0.42  # likeness; above it most pairs of real lessons repeat or correct each other
_OTHER_START = 0.2  # of an entry's first terms; if the other has less, it sets out from another subject
_WITH_OTHER_START = 0.6  # is needed then, since such entries are more often mere neighbours
_ONE_POINT = 15  # terms; an entry this short has no room for a subject of its own beside what it shares
_WITH_A_SIGN = 0.33  # is enough when something besides the shared words says how they relate
_TWO_TERMS = {False: 0.6, True: 0.35}  # is needed where only two are shared, by whether both are failures
_CLAIM = 300  # characters at the start of an entry, where it says what holds or what happened
_LABEL = 36  # characters; a first sentence that is shorter is a label
_NEGATED_WORDS = 2  # after a negation, as in "do not force pushes"

_CLAUSE = re.compile(r"[.;:!?](?:\s|\Z)|[,()—\n]| -+ | (?:so|but|because|since|and|or|as|when|if) ")
_NEGATION = re.compile(
    r"(?<![-_])(?<!failed )(?<!fails )(?<!fail )"  # what fails without a thing needs it
    r"\b(?:no|not|never|cannot|without|avoid|dont|doesnt|cant|instead of|rather than)\b"
    r"(?![-_]| just| only)|n['’]t\b",
    re.IGNORECASE,
)
_FAILED = re.compile(
    r"\b(?:failed|crashed|broke|hung|died|killed|aborted|errored|panicked|threw|froze|stalled|deadlocked"
    r"|timed out|went red|blew up|ran out|forgot|wasted|I (?:had|\w+ed)|my \w+(?: \w+)? (?:did|\w+ed))\b",
    re.IGNORECASE,
)
_AGAIN = re.compile(
    r"\b(?:(?:second|third|fourth|fifth) (?:time|instance)|twice now|(?:yet|once|happened|failed|broke) again"
    r"|once more|keeps? (?:happening|failing|breaking))\b",
    re.IGNORECASE,
)
_CHANGED = re.compile(r"\b(?:no longer|any ?more|obsolete|outdated|was reverted)\b", re.IGNORECASE)
_ADVICE = re.compile(r"\b(?:use|must|should|always|never|fix|instead|do not|don.t|avoid)\b", re.IGNORECASE)
_NAME = re.compile(r"`[^` ]+`|\b\w+[._/][\w./]*[A-Za-z]{2}\b")
_NUMBER = re.compile(r"(?<![\w.])\d+(?:[.,]\d+)*")
_OPPOSITES = [
    [frozenset(side.split(",")) for side in pair.split(":")]
    for pair in (
        "reliable,stable:unreliable,unstable,flaky", "fast,faster,quick:slow,slower", "safe:unsafe,risky",
        "enable,enabled,enables:disable,disabled,disables", "allow,allowed:forbid,forbidden,deny,banned",
        "required,requires,mandatory:optional", "better,best:worse,worst", "true:false",
        "pass,passes,succeeds:fail,fails", "increase,increases,raise:decrease,decreases,lower",
        "easy,simple:hard,difficult", "sync,synchronous:async,asynchronous", "public:private",
        "on:off", "parallel,concurrently:serial,serially,sequential,sequentially",
        "include,included,includes:exclude,excluded,excludes", "mutable:immutable,constant,constants",
    )
]  # fmt: skip


class Relation(NamedTuple):
    kind: str  # DISAGREE, RECUR or REPEAT
    sign: str  # what points to a disagreement, in words for the judge
    pair: Pair


def relations(corpus: Corpus, pairs: Iterable[Pair]) -> Iterator[Relation]:
    """Yield the relation of each pair that has one."""
    for pair in pairs:
        if not _is_conclusion_and_source(pair) and (found := _relation(corpus, pair)):
            yield Relation(*found, pair)


def is_failure(entry: Entry) -> bool:
    """Tell whether an entry is about something that went wrong, by its outcome or else by its words."""
    if entry.outcome:
        return entry.outcome == "failure"
    return entry.section == EXPERIENCES and bool(_FAILED.search(_claim(entry.text)))


def is_bare_event(entry: Entry) -> bool:
    """Tell whether an entry only says what happened and how it ended, so that its lesson is still to draw."""
    told = entry.section == EXPERIENCES and entry.outcome not in (None, "unknown")
    return told and len(entry.text) <= _CLAIM and not _ADVICE.search(entry.text)


def is_pattern(events: Sequence[Entry]) -> bool:
    """Tell whether bare events about one entity are enough to look for a lesson in."""
    return len(events) >= ENOUGH_SOURCES or sum(event.outcome == "failure" for event in events) > 1


def says_it_recurs(entry: Entry) -> bool:
    """Tell whether an entry says that what it tells of has happened before."""
    return bool(_AGAIN.search(entry.text, 0, _CLAIM))


def _is_conclusion_and_source(pair: Pair) -> bool:
    """Tell whether one entry is meant to echo the other: as what was drawn from it, or as its evidence."""
    _, newer, older = pair
    sections = {newer.section, older.section}
    drawn = newer.id in older.derived_from or older.id in newer.derived_from
    return drawn or sections == {EXPERIENCES, BELIEFS} or (REFLECTIONS in sections and len(sections) > 1)


def _relation(corpus: Corpus, pair: Pair) -> tuple[str, str] | None:
    """Return the kind of a pair's relation and its sign, or None if the two are mere neighbours."""
    likeness, newer, older = pair
    failures = is_failure(newer) + is_failure(older)
    failed_twice = failures == 2 or (failures and (says_it_recurs(newer) or says_it_recurs(older)))
    changed = bool(_CHANGED.search(newer.text, 0, _CLAIM)) != bool(_CHANGED.search(older.text, 0, _CLAIM))
    if likeness < (LEAST_ALIKE if failed_twice or changed else _WITH_A_SIGN):
        return None
    if newer.outcome and older.outcome and newer.outcome != older.outcome:
        return None  # two attempts may end differently, and both be true
    headings, texts = zip(corpus.split(newer.text), corpus.split(older.text), strict=True)
    terms = terms_of(texts[0]), terms_of(texts[1])
    shared = len(set(terms[0]).intersection(terms[1]))
    is_thin = shared < 2 or (shared == 2 and likeness < _TWO_TERMS[failures == 2])
    if failed_twice or is_failure(newer) or (failures and "again" in _words(_claim(newer.text))):
        return None if is_thin else (RECUR, "")

    one, other = (_said_under(heading, text) for heading, text in zip(headings, texts, strict=True))
    if _differ_in_subject(one, other) or (all(headings) and headings[0] != headings[1] and _swaps(*texts)):
        return None
    if changed and not is_thin:
        return DISAGREE, "one says that something has changed"
    common_start = min(corpus.echo(*terms), corpus.echo(*terms[::-1]))
    is_apart = common_start < _OTHER_START and min(map(len, terms)) > _ONE_POINT
    if likeness < (_WITH_OTHER_START if is_apart else _SAME_MATTER):
        return None
    if (shared > 1 or _swaps(one, other)) and (sign := _difference(one, other)):
        return DISAGREE, sign
    if is_thin or (_opens_with_another_name(one, other) and _opens_with_another_name(other, one)):
        return None
    return REPEAT, ""


def _said_under(heading: str, text: str) -> str:
    """Return a text as it is meant: under a heading like "Never", as a denial."""
    last = heading.rpartition(">")[2]
    return f"Never {text}" if len(last) < _LABEL // 2 and _NEGATION.search(last) else text


def _opens_with_another_name(text: str, other: str) -> bool:
    """Tell whether a text opens with a file or an identifier that the other does not mention."""
    name = _NAME.search(text, 0, 2 * _LABEL)
    return bool(name and name.start() < _LABEL and name[0].strip("`").casefold() not in other.casefold())


def _difference(one: str, other: str) -> str | None:
    """Return a sign that two texts on one matter disagree."""
    short, long = sorted((one, other), key=len)
    if _denies(_claim(short), _claim(long)) or _denies(_claim(long), _claim(short)):
        return "one denies what the other says"
    words, other_words = set(_words(_claim(short))), set(_words(_claim(long)))
    ours, theirs = words - other_words, other_words - words
    if any((ours & a and theirs & b) or (ours & b and theirs & a) for a, b in _OPPOSITES):
        return "they use opposite words"
    numbers, other_numbers = (set(_NUMBER.findall(_claim(text))) for text in (short, long))
    if numbers - other_numbers and other_numbers - numbers:
        return "they give different numbers"
    swaps = _swaps(one, other)
    if len(swaps) == 1 and terms_of(swaps[0][1]) != terms_of(swaps[0][2]):
        return "they differ in one word"
    return None


def _claim(text: str) -> str:
    """Return the first sentence, or the first two if the first is a mere label."""
    end = re.compile(r"[.!?] ").search(text, _LABEL, _CLAIM)
    return text[: end.start() if end else _CLAIM]


def _denies(one: str, other: str) -> bool:
    """Tell whether a claim denies something that the other states. A paraphrase often moves its "not"."""
    denials, other_denials = _denials(one), _denials(other)
    stated = set(terms_of(other)).difference(*other_denials)
    if any(denial & other_denial for denial in denials for other_denial in other_denials):
        return False
    return any(denial <= stated for denial in denials)


def _denials(text: str) -> list[set[str]]:
    """Return the terms that follow each negation in its clause."""
    negated = (part for clause in _CLAUSE.split(text) for part in _NEGATION.split(clause)[1:])
    words = ([word for word in part.split() if terms_of(word)][:_NEGATED_WORDS] for part in negated)
    return [set(terms_of(" ".join(some))) for some in words if some]


def _differ_in_subject(one: str, other: str) -> bool:
    """Tell whether two texts fill one pattern for different things, like the ports of two services."""
    swaps = _swaps(one, other)
    if not swaps or any(word[0].isdigit() for word in swaps[0][1:]):
        return len(swaps) > 1
    place, *words = swaps[0]
    before = _words(one)[:place]
    opens = not analyse(" ".join(before)) or before[0].endswith(("ed", "ran"))  # as in "Fixed the login"
    is_denial = any(_NEGATION.search(word) or not terms_of(word) for word in words)
    return not is_denial and (opens or (len(swaps) > 1 and any(swap[1][0].isdigit() for swap in swaps)))


def _swaps(one: str, other: str) -> list[tuple[int, str, str]]:
    """Return the place and both words of each difference, if two texts differ only word for word."""
    ours, theirs = _words(one), _words(other)
    if len(ours) != len(theirs):
        return []
    swaps = [(place, a, b) for place, (a, b) in enumerate(zip(ours, theirs, strict=True)) if a != b]
    return swaps if 3 * len(swaps) <= len(ours) else []


def _words(text: str) -> list[str]:
    return re.findall(r"\w+(?:['’.-]\w+)*", text.casefold())
