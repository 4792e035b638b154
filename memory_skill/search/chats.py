"""Ranking the stretches of past chats, and gathering those that are about one matter.

Relevance is BM25 over the length of the query's weights, so that it means the same for a short prompt and a
long one, and can be held against a floor.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain
from math import hypot, log
from typing import NamedTuple

from memory_skill.index.chats import ChatIndex, Message, Stretch, term_code, term_codes
from memory_skill.search.query import LIGHT_TERMS, LIGHT_WEIGHT, trimmed

# BM25. A chat repeats what it is about, so repeats count for longer than in an entry. The usual length is a
# constant, so that the floor does not move with what else is indexed.
SATURATION = 2.0
LENGTH_EFFECT = 0.75
USUAL_TERMS = 300
# A term's weight is reckoned as if there were this many more stretches without it: of one, nothing is known.
UNSEEN_STRETCHES = 6
# The divisor. At a power of 1 short prompts pass too easily, and at 1/2 long ones do.
QUERY_LENGTH_POWER = 0.75
LEAST_QUERY_LENGTH = 1.5
# Of a long prompt, only this many terms at each end count: the rest is pasted, and would match by chance.
END_TERMS = 40
# Set by benchmarks/chats.py, halfway between the best decoys and the weakest deciding chats.
FLOOR = 2.3
FEWEST_SHARED = 2  # terms, for the floor: one rare word in common is often chance
# A further matter must reach this much of the best one's relevance: unasked, and when asked for.
SHARE_UNASKED = 0.8
SHARE_ASKED = 0.4

# A stretch is about the same matter as a talk if one exchange in it has this much of the talk's main terms.
MAIN_TERMS = 20
SAME_MATTER = 0.24
ASKED_WEIGHT = 2  # of a main term that the talk was found by
MOST_OF_A_MATTER = 3

# The first ranking reads the rarest terms' postings, this many, and the exact one that many stretches.
POSTINGS_READ = 3_000
CANDIDATES = 20
CANDIDATE_SHARE = 0.2  # of the best first ranking, which repeats and length cannot make up for

_LIGHT = frozenset(map(term_code, LIGHT_TERMS))

Weights = Mapping[int, float]


class Found(NamedTuple):
    """The talk about one matter in a stretch, which may run on into the next."""

    stretch: Stretch
    relevance: float  # to the query, where the floor is 1
    messages: list[Message]
    rows: frozenset[int]  # of the stretches that it covers
    main_terms: Weights


class ChatSearch:
    """One query, ranked. The stretches with the rows in `hidden` are passed over."""

    def __init__(self, index: ChatIndex, query: str, hidden: Collection[int] = ()) -> None:
        self._index = index
        self._admits: Callable[[Stretch], bool] = bool
        self._hidden = hidden
        self._size = index.count() + UNSEEN_STRETCHES
        self._held: dict[int, int] = {}
        self._weights: dict[int, float] = {}
        asked = term_codes(trimmed(query))
        self._query = self.weights({*asked[:END_TERMS], *asked[-END_TERMS:]})
        self._best = self._ranked(self._query)

    def has_match(self, *, floor: bool) -> bool:
        """Tell whether anything matches, or with `floor` is above it."""
        return any(self.relevance(stretch.counts) >= floor for stretch in self._best[:1])

    def matters(self, admits: Callable[[Stretch], bool], *, floor: bool) -> Iterator[list[Found]]:
        """Yield what was said about each matter that the query bears on, the best matter first.

        The talks of one matter are in the order in which they took place. `admits` is asked about a
        stretch before it is used.
        """
        self._admits = admits
        least, used = 0.0, set[int]()
        for stretch in self._best:
            relevance = self.relevance(stretch.counts)
            if relevance < least or (floor and relevance < 1):
                return
            shared = (self._query.keys() & stretch.counts.keys()) - _LIGHT
            if stretch.row in used or (floor and len(shared) < FEWEST_SHARED) or not self._admits(stretch):
                continue
            least = least or relevance * (SHARE_UNASKED if floor else SHARE_ASKED)
            yield self._with_others(self._found(stretch, self._query, used), used)

    def relevance(self, counts: Mapping[int, int]) -> float:
        """Return how well a text with these terms answers the query, where the floor is 1."""
        length = max(hypot(*self._query.values()), LEAST_QUERY_LENGTH)
        return float(_match(self._query, counts) / length**QUERY_LENGTH_POWER / FLOOR)

    def weights(self, codes: Iterable[int]) -> dict[int, float]:
        """Weigh terms by their rarity, from 1 for one that at most one stretch holds."""
        distinct = set(codes)
        if unknown := distinct - self._weights.keys():
            self._held |= dict.fromkeys(unknown, 0) | self._index.frequencies(unknown)
            size, counts = self._size + 1, set(map(self._held.__getitem__, unknown))
            rarity = {held: log(size / (max(held, 1) + 0.5)) / log(size / 1.5) for held in counts}
            self._weights |= {code: rarity[self._held[code]] for code in unknown}
            self._weights |= {code: LIGHT_WEIGHT * self._weights[code] for code in unknown & _LIGHT}
        return {code: self._weights[code] for code in distinct}

    def _ranked(self, weights: Weights) -> list[Stretch]:
        rough: dict[int, float] = defaultdict(float)
        read = 0
        for code in sorted(weights, key=lambda code: (self._held[code], code)):
            if read and read + self._held[code] > POSTINGS_READ:
                break
            read += self._held[code]
            for row in self._index.holders(code) if self._held[code] else ():
                rough[row] += weights[code]
        rows = sorted(sorted(rough.keys() - self._hidden), key=rough.__getitem__)[-CANDIDATES:]
        rows = [row for row in rows if rough[row] >= CANDIDATE_SHARE * rough[rows[-1]]]
        return sorted(
            self._index.stretches(rows), key=lambda each: (-_match(weights, each.counts), -each.row)
        )

    def _found(self, stretch: Stretch, about: Weights, used: set[int]) -> Found:
        """Return the talk in a stretch that best matches `about`."""
        from memory_skill.search.chat_passages import talk_about

        following = [
            each for each in self._index.following(stretch) if each.row not in used and self._admits(each)
        ]
        talk = talk_about(stretch.dialogue, following[0].dialogue if following else [], about, self.weights)
        runs_on = [each.row for each in following if talk and talk[-1] not in stretch.dialogue]
        counts = Counter(chain.from_iterable(set(message.codes) for message in talk))
        weighed = {code: weight * (1 + log(counts[code])) for code, weight in self.weights(counts).items()}
        weighed |= {code: ASKED_WEIGHT * weighed[code] for code in weighed.keys() & about.keys()}
        main = {code: weighed[code] for code in sorted(counts, key=weighed.__getitem__)[-MAIN_TERMS:]}
        return Found(stretch, self.relevance(stretch.counts), talk, frozenset((stretch.row, *runs_on)), main)

    def _with_others(self, best: Found, used: set[int]) -> list[Found]:
        """Gather the other talks about a matter, which may share few words with the query.

        They are the later one that is most like the best, then the last word on either, since an amendment
        can itself be amended, and then the earlier ones. All that are alike are added to `used`.
        """
        talks, alike = [best], self._alike(best)
        used |= best.rows

        def take(stretches: Iterable[Stretch]) -> bool:
            stretch = next((each for each in stretches if each.row not in used and self._admits(each)), None)
            if stretch:
                talks.append(self._found(stretch, talks[-1].main_terms, used))
                used.update(talks[-1].rows)
            return stretch is not None

        began = self._order(best.stretch)
        if take(each for each in alike if self._order(each) > began):
            alike += self._alike(talks[-1])
            take(sorted((each for each in alike if self._order(each) > began), key=self._order, reverse=True))
        elsewhere = [each for each in alike if each.source != best.stretch.source]
        while len(talks) < MOST_OF_A_MATTER and take(elsewhere):
            pass
        used.update(each.row for each in alike)
        return sorted(talks, key=lambda each: self._order(each.stretch))

    def _alike(self, found: Found) -> list[Stretch]:
        """Return the stretches that are about the same as a talk, the closest first."""
        from memory_skill.search.chat_passages import best_coverage

        covered = {
            each: best_coverage(each.dialogue, found.main_terms) for each in self._ranked(found.main_terms)
        }
        return sorted(
            (each for each in covered if covered[each] >= SAME_MATTER), key=lambda each: -covered[each]
        )

    def _order(self, stretch: Stretch) -> tuple[str, float, int]:
        """Return what sorts stretches by time. Times are to the second, so the file's own can decide."""
        source = self._index.source(stretch.source)
        return stretch.time, source.modified if source else 0, stretch.row


def _match(weights: Weights, counts: Mapping[int, int]) -> float:
    """Return the BM25 score of a text with these terms."""
    damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * sum(counts.values()) / USUAL_TERMS)
    shared = weights.keys() & counts.keys()
    return sum(weights[code] * counts[code] * (SATURATION + 1) / (counts[code] + damping) for code in shared)
