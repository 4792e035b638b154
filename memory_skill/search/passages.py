"""The part of a long text that answers a query."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from memory_skill.index.analyser import analyse
from memory_skill.search.query import LIGHT_TERMS, LIGHT_WEIGHT, trimmed

# A sentence, with the space after it. A line break ends one too, also as one-line output shows it.
_SENTENCE = r"(?s).+?(?:[.!?][)\"'”]*\s+(?![a-z])|[。！？]\s*|\s*[\n↵]\s*|\Z)"
_MOST_CHARACTER_BYTES = 4


def best_passage(text: str, query: str, most_bytes: int) -> str:
    """Return the stretch of `text`, at most `most_bytes` in UTF-8, that shares the most with the query.

    It is whole sentences, or whole words of one that is too long. When nothing matches it is the start.
    """
    if _size(text) <= most_bytes:
        return text
    parts = list(_parts(text, most_bytes))
    ends = [0, *accumulate(map(_size, parts))]
    first, last = _densest(_matches(parts, query), ends, most_bytes)
    # What is left goes to what follows, since a remedy comes after its symptom, and then to what precedes.
    while last < len(parts) and ends[last + 1] - ends[first] <= most_bytes:
        last += 1
    while first and ends[last] - ends[first - 1] <= most_bytes:
        first -= 1
    return "".join(parts[first:last]).strip().strip("↵ ")


def _parts(text: str, most_bytes: int) -> Iterator[str]:
    """Cut the text into sentences, and any that cannot fit into words, and any such word into characters."""
    for sentence in re.findall(_SENTENCE, text):
        if _size(sentence) <= most_bytes:
            yield sentence
            continue
        for word in re.findall(r"\S+\s*|\s+", sentence):
            if _size(word) <= most_bytes:
                yield word
            else:
                step = max(most_bytes // _MOST_CHARACTER_BYTES // 2, 1)
                yield from (word[at : at + step] for at in range(0, len(word), step))


def _matches(parts: list[str], query: str) -> list[dict[str, float]]:
    """Return the query's terms in each part. One that runs all through the text weighs little."""
    asked = set(analyse(trimmed(query)))
    shared = [asked.intersection(analyse(part)) for part in parts]
    spread = Counter(term for terms in shared for term in terms)
    weights = {term: (LIGHT_WEIGHT if term in LIGHT_TERMS else 1) / n**0.5 for term, n in spread.items()}
    return [{term: weights[term] for term in terms} for terms in shared]


def _densest(matches: list[dict[str, float]], ends: list[int], most_bytes: int) -> tuple[int, int]:
    """Return the bounds of the first run of parts that fits and holds the most distinct terms.

    Terms that stand together in its first part count again, so the run starts at the best sentence.
    """
    best, bounds = 0.0, (0, 0)
    matching = [at for at, terms in enumerate(matches) if terms]
    for place, first in enumerate(matching):
        held: dict[str, float] = {}
        last = first
        for at in (matching[later] for later in range(place, len(matching))):
            if ends[at + 1] - ends[first] > most_bytes:
                break
            if not held.keys() >= matches[at].keys():
                held, last = held | matches[at], at + 1
        score = round(sum(held.values()) + sum(matches[first].values()), 9)
        if held and score > best:
            best, bounds = score, (first, last)
    return bounds


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
