"""Whether a hit is relevant enough to show to someone who did not ask. Wrong context is worse than none.

A score only orders the hits of one query. Relevance means the same for a short prompt and a long one,
and in a small store and a large one, so it can be held against a fixed floor.
"""

from math import hypot

from memory_skill.index.analyser import analyse
from memory_skill.search.hits import Scored
from memory_skill.search.query import Query, sentences
from memory_skill.search.scoring import Match, focus

# Both floors, and the weight of meaning, are set by the silence benchmark.
FLOOR = 0.74
FLOOR_WITH_MEANING = 0.58
MEANING_SHARE = 0.85
# A model sees little in an identifier, or in one sentence of a long prompt. This much in words passes anyway.
WORDS_DESPITE_MEANING = 1.5
# Once one hit is above the floor the prompt is known to be about something in memory, and the other
# hits need only this part of it.
FLOOR_FOR_THE_REST = 0.6
# Hits below this rank cannot break the silence: among very many, one would pass by chance.
CONSIDERED = 10
ENTITY_BONUS = 0.5
LONE_TERM = 0.7  # one shared word is often chance, unless it is the whole prompt
COVERAGE_PADDING = 2  # so that matching half of a two-word entry is not taken for much
# A prompt of only common words ("ok, thanks") is measured as if it said this much.
LEAST_EVIDENCE = 0.7
# A long prompt may touch memory in one sentence. That counts, but for less, since each sentence is one
# more chance of a coincidence, and a short sentence is measured as if it had about three rare words.
SENTENCE = 0.72
LEAST_SENTENCE_EVIDENCE = 1.5


class Gauge:
    """Measures relevance to one query, on a scale where the floor is 1."""

    def __init__(self, query: Query) -> None:
        evidence = {term: weighed.evidence for term, weighed in query.terms.items()}
        self._parts = [_shares(evidence, LEAST_EVIDENCE, 1.0)]
        for sentence in sentences(query.text):
            said = {term: evidence[term] for term in analyse(sentence)}
            self._parts.append(_shares(said, LEAST_SENTENCE_EVIDENCE, SENTENCE))

    def relevance(self, item: Scored) -> float:
        words = max(_covered(item.match, shares) for shares in self._parts)
        if item.similarity is None:
            return words / FLOOR
        blended = (1 - MEANING_SHARE) * words + MEANING_SHARE * item.similarity
        return max(blended / FLOOR_WITH_MEANING, words / WORDS_DESPITE_MEANING)


def above_floor(scored: list[Scored], query: Query, k: int) -> list[Scored]:
    """The relevant ones of an ordered list."""
    gauge = Gauge(query)
    measured = [(item, gauge.relevance(item)) for item in scored[: k + CONSIDERED]]
    if not any(relevance >= 1 for _, relevance in measured[:CONSIDERED]):
        return []
    return [item for item, relevance in measured if relevance >= FLOOR_FOR_THE_REST]


def _shares(evidence: dict[str, float], least: float, scale: float) -> dict[str, float]:
    """Dividing by the length, not the sum, asks a prompt four times as long for twice the evidence."""
    length = max(hypot(*evidence.values()), least)
    return {term: scale * value / length for term, value in evidence.items()}


def _covered(match: Match, shares: dict[str, float]) -> float:
    """How much of the query the line covers, raised by how much of the line the query covers."""
    shared = [shares[term] * strength for term, strength in match.strengths.items() if term in shares]
    covered = sum(shared) * (1 + len(shared) / (match.length + COVERAGE_PADDING))
    if match.names:
        return covered * (1 + ENTITY_BONUS * focus(len(shares)))
    return covered * LONE_TERM if len(shared) == 1 else covered
