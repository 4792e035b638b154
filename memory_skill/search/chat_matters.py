"""Gathering what past chats say about one matter: the best talk, and those before and after it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from math import log
from typing import NamedTuple

from memory_skill.index.chat_rows import Message, Stretch
from memory_skill.search.chat_passages import best_coverage, talk_about
from memory_skill.search.chats import LIGHT_CODES, ChatSearch, Weights

FEWEST_SHARED = 2  # terms, for the floor: one rare word in common is often chance
# A further matter must reach this much of the best one's relevance: unasked, and when asked for.
SHARE_UNASKED = 0.8
SHARE_ASKED = 0.4

# A stretch is about the same matter as a talk if one exchange in it has this much of the talk's main terms.
MAIN_TERMS = 20
SAME_MATTER = 0.24
ASKED_WEIGHT = 2  # of a main term that the talk was found by
MOST_OF_A_MATTER = 3


class Found(NamedTuple):
    """The talk about one matter in a stretch, which may run on into the next."""

    stretch: Stretch
    relevance: float  # to the query, where the floor is 1
    messages: list[Message]
    rows: frozenset[int]  # of the stretches that it covers
    main_terms: Weights


class Gatherer:
    """Gathers the matters of one search. `admits` is asked about each stretch before it is used."""

    def __init__(self, search: ChatSearch, admits: Callable[[Stretch], bool]) -> None:
        self._search = search
        self._admits = admits

    def matters(self, *, floor: bool) -> Iterator[list[Found]]:
        """Yield what was said about each matter that the query bears on, the best matter first.

        The talks of one matter are in the order in which they took place.
        """
        least, used = 0.0, set[int]()
        telling = self._search.query.keys() - LIGHT_CODES  # not "look" or "help", which any chat has
        fewest = FEWEST_SHARED if floor else min(len(telling), 1)
        for stretch in self._search.best:
            relevance = self._search.relevance(stretch.counts)
            if relevance < least or (floor and relevance < 1):
                return
            shared = telling & stretch.counts.keys()
            if stretch.row in used or len(shared) < fewest or not self._admits(stretch):
                continue
            least = least or relevance * (SHARE_UNASKED if floor else SHARE_ASKED)
            yield self._with_others(self._found(stretch, self._search.query, used), used)

    def _found(self, stretch: Stretch, about: Weights, used: set[int]) -> Found:
        """Return the talk in a stretch that best matches `about`."""
        following = [
            each
            for each in self._search.index.following(stretch)
            if each.row not in used and self._admits(each)
        ]
        talk = talk_about(
            stretch.dialogue, following[0].dialogue if following else [], about, self._search.weights
        )
        runs_on = [each.row for each in following if talk and talk[-1] not in stretch.dialogue]
        counts = Counter(chain.from_iterable(set(message.codes) for message in talk))
        weighed = {
            code: weight * (1 + log(counts[code])) for code, weight in self._search.weights(counts).items()
        }
        weighed |= {code: ASKED_WEIGHT * weighed[code] for code in weighed.keys() & about.keys()}
        main = {code: weighed[code] for code in sorted(counts, key=weighed.__getitem__)[-MAIN_TERMS:]}
        return Found(
            stretch, self._search.relevance(stretch.counts), talk, frozenset((stretch.row, *runs_on)), main
        )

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
        covered = {
            each: best_coverage(each.dialogue, found.main_terms)
            for each in self._search.ranked(found.main_terms)
        }
        return sorted(
            (each for each in covered if covered[each] >= SAME_MATTER), key=lambda each: -covered[each]
        )

    def _order(self, stretch: Stretch) -> tuple[str, float, int]:
        """Return what sorts stretches by time. Times are to the second, so the file's own can decide."""
        source = self._search.index.source(stretch.source)
        return stretch.time, source.modified if source else 0, stretch.row
