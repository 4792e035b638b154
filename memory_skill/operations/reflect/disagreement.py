"""Whether two entries that share their words repeat each other or disagree. Both are guesses for a judge."""

import re
from collections.abc import Iterator, Sequence

from memory_skill.index.analyser import analyse
from memory_skill.model import BELIEFS, EXPERIENCES, REFLECTIONS, Entry
from memory_skill.operations.reflect.likeness import Corpus, Pair, groups

# Dice's coefficient. Claims about one entity need less in common to disagree than any two texts do.
_SAME_MATTER = 0.6
_SAME_WORDS = 0.7

_NEGATION = re.compile(r"\b(?:no|not|never|cannot|without|avoid|dont|doesnt|cant)\b|n['’]t\b", re.IGNORECASE)
_OPPOSITES = [
    [frozenset(analyse(side.replace(",", " "))) for side in pair.split(":")]
    for pair in (
        "reliable,stable:unreliable,unstable,flaky", "fast,faster,quick:slow,slower", "safe:unsafe,risky",
        "enable:disable", "allow:forbid,forbidden,deny", "required,mandatory:optional",
        "better,best:worse,worst", "true:false",
        "pass,succeed:fail", "increase,raise:decrease,lower", "easy,simple:hard,difficult",
    )
]  # fmt: skip


def contradictions(corpus: Corpus, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, str]]:
    """An experience against a belief is left out: that is evidence, and is weighed as such."""
    for pair in pairs:
        sections = {pair.newer.section, pair.older.section}
        if REFLECTIONS in sections or sections == {EXPERIENCES, BELIEFS} or _are_events(pair):
            continue
        alike = pair.likeness >= _SAME_MATTER or (EXPERIENCES not in sections and _share_entity(pair))
        if alike and (difference := _difference(corpus, pair)):
            yield pair, difference


def duplicates(corpus: Corpus, pairs: Sequence[Pair]) -> list[list[Entry]]:
    """A failure that came twice is no duplicate: that it came again is the lesson."""
    return groups(
        [
            pair
            for pair in pairs
            if pair.likeness >= _SAME_WORDS
            and (pair.newer.section, pair.newer.scope) == (pair.older.section, pair.older.scope)
            and "failure" not in (pair.newer.outcome, pair.older.outcome)
            and not _difference(corpus, pair)
        ]
    )


def _difference(corpus: Corpus, pair: Pair) -> str | None:
    newer, older = corpus.terms[pair.newer.id], corpus.terms[pair.older.id]
    ours, theirs = newer - older, older - newer
    if bool(_NEGATION.search(pair.newer.text)) != bool(_NEGATION.search(pair.older.text)):
        return "only one of them is negated"
    if any((ours & a and theirs & b) or (ours & b and theirs & a) for a, b in _OPPOSITES):
        return "they use opposite words"
    if all(any(term[0].isdigit() for term in terms) for terms in (ours, theirs)):
        return "they give different numbers"
    return "they differ in one word" if len(ours) == len(theirs) == 1 else None


def _are_events(pair: Pair) -> bool:
    """Two attempts may end differently, and both be true."""
    return all(entry.section == EXPERIENCES and entry.outcome for entry in (pair.newer, pair.older))


def _share_entity(pair: Pair) -> bool:
    return not {name.casefold() for name in pair.newer.entities}.isdisjoint(
        map(str.casefold, pair.older.entities)
    )
