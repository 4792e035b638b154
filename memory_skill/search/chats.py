"""Ranking the stretches of past chats.

Relevance is BM25 over the length of the query's weights, so that it means the same for a short prompt and a
long one, and can be held against a floor.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from math import hypot

from memory_skill.index.chat_rows import Stretch, term_code, term_codes
from memory_skill.index.chats import ChatIndex
from memory_skill.search.query import LIGHT_TERMS, LIGHT_WEIGHT, rarity, trimmed

# BM25. A chat repeats what it is about, so repeats count for longer than in an entry. Length counts in full,
# since any long talk has a request's everyday words somewhere. The usual length is a constant, so that the
# floor does not move with what else is indexed.
SATURATION = 2.0
USUAL_TERMS = 300
LEAST_TERMS = 75  # a shorter stretch counts as this long, or one passing word would seem to be its subject
# A term's weight is reckoned as if there were this many more stretches without it: of one, nothing is known.
UNSEEN_STRETCHES = 6
# The divisor. At a power of 1 short prompts pass too easily, and at 1/2 long ones do.
QUERY_LENGTH_POWER = 0.75
LEAST_QUERY_LENGTH = 1.5
# Of a long prompt, only this many terms at each end count: the rest is pasted, and would match by chance.
END_TERMS = 40
# Set by benchmarks/chats.py, halfway between the best decoys and the weakest deciding chats.
FLOOR = 2.5
# In a short history everyday words look rare. The floor starts this much higher, and has come down when there
# are this many stretches.
YOUNG_EXTRA = 0.25
GROWN_STRETCHES = 50

# The first ranking reads the rarest terms' postings, this many, and the exact one that many stretches.
POSTINGS_READ = 3_000
CANDIDATES = 20
CANDIDATE_SHARE = 0.2  # of the best first ranking, which repeats and length cannot make up for

LIGHT_CODES = frozenset(map(term_code, LIGHT_TERMS))

Weights = Mapping[int, float]


class ChatSearch:
    """One query, ranked. The stretches with the rows in `hidden` are passed over."""

    def __init__(self, index: ChatIndex, query: str, hidden: Collection[int] = ()) -> None:
        self.index = index
        self._hidden = hidden
        stretches = index.count()
        self._size = stretches + UNSEEN_STRETCHES
        self._floor = FLOOR * (1 + YOUNG_EXTRA * max(1 - stretches / GROWN_STRETCHES, 0))
        self._held: dict[int, int] = {}
        self._weights: dict[int, float] = {}
        asked = term_codes(trimmed(query))
        self.query = self.weights({*asked[:END_TERMS], *asked[-END_TERMS:]})
        self.best = self.ranked(self.query)

    def has_match(self, *, floor: bool) -> bool:
        """Tell whether anything matches, or with `floor` is above it."""
        return any(self.relevance(stretch.counts) >= floor for stretch in self.best[:1])

    def relevance(self, counts: Mapping[int, int]) -> float:
        """Return how well a text with these terms answers the query, where the floor is 1."""
        length = max(hypot(*self.query.values()), LEAST_QUERY_LENGTH)
        return float(_match(self.query, counts) / length**QUERY_LENGTH_POWER / self._floor)

    def weights(self, codes: Iterable[int]) -> dict[int, float]:
        """Weigh terms by their rarity, from 1 for one that at most one stretch holds."""
        distinct = set(codes)
        if unknown := distinct - self._weights.keys():
            self._held |= dict.fromkeys(unknown, 0) | self.index.frequencies(unknown)
            counts, rarest = set(map(self._held.__getitem__, unknown)), rarity(1, self._size)
            rarities = {held: rarity(held or 1, self._size) / rarest for held in counts}
            self._weights |= {code: rarities[self._held[code]] for code in unknown}
            self._weights |= {code: LIGHT_WEIGHT * self._weights[code] for code in unknown & LIGHT_CODES}
        return {code: self._weights[code] for code in distinct}

    def ranked(self, weights: Weights) -> list[Stretch]:
        """Return the stretches that best match weighed terms, the best first."""
        rough: dict[int, float] = defaultdict(float)
        read = 0
        for code in sorted(weights, key=lambda code: (self._held[code], code)):
            if read and read + self._held[code] > POSTINGS_READ:
                break
            read += self._held[code]
            for row in self.index.holders(code) if self._held[code] else ():
                rough[row] += weights[code]
        rows = sorted(sorted(rough.keys() - self._hidden), key=rough.__getitem__)[-CANDIDATES:]
        rows = [row for row in rows if rough[row] >= CANDIDATE_SHARE * rough[rows[-1]]]
        return sorted(self.index.stretches(rows), key=lambda each: (-_match(weights, each.counts), -each.row))


def _match(weights: Weights, counts: Mapping[int, int]) -> float:
    """Return the BM25 score of a text with these terms."""
    damping = SATURATION * max(sum(counts.values()), LEAST_TERMS) / USUAL_TERMS
    shared = weights.keys() & counts.keys()
    return sum(weights[code] * counts[code] * (SATURATION + 1) / (counts[code] + damping) for code in shared)
