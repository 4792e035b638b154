"""A query's terms, weighed against the statistics of the stores that it will search."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import log

from memory_skill.index import terms
from memory_skill.index.analyser import is_unspaced, stem, words
from memory_skill.index.english import LIGHT_WORDS
from memory_skill.index.statistics import Statistics
from memory_skill.search import variants
from memory_skill.search.variants import Variant

# A longer query keeps its start and its end, where people put the request around what they paste.
MAX_CHARACTERS = 8_000
# A query of more terms than this has enough to match on without guesses at typos and endings.
SHORT_QUERY = 30
MAX_ENTITY_TERMS = 4
# A repeated term counts as its count to this power, so that a pasted log cannot drown the request.
REPEAT_POWER = 0.4
LIGHT_WEIGHT = 0.4
PART_WEIGHT = 0.5  # of `tube` in "YouTube": less than a word, since the whole is a term too
# People state their subject first. The first term counts double, and the extra has halved by this one.
OPENING_TERMS = 20
# Rarity is counted as if the stores had this many more entries about other things. Without them, a term
# that every entry of a young store holds would be worth nothing.
UNSEEN_ENTRIES = 5
# Other languages' lists of function words also hold nouns such as "state". Those are longer than this, and
# are kept as light words.
MAX_FUNCTION_WORD_LENGTH = 4

LIGHT_TERMS = frozenset(map(stem, LIGHT_WORDS))

Word = tuple[str, tuple[str, ...]]  # as it is written, and its terms


class Query:
    """What to look for. With `guess`, a short query also tries typos, endings and compounds.

    It guesses less when it is `unasked`: a prompt, and not a search that someone typed.
    `light` are terms to count for less, beside the words that any request has.
    """

    def __init__(
        self,
        text: str,
        statistics: Statistics,
        *,
        aliases: Mapping[str, Sequence[str]] = {},
        light: Iterable[str] = (),
        guess: bool = True,
        unasked: bool = False,
    ) -> None:
        self.text = text
        self.statistics = statistics
        self.size = statistics.lines
        self.mean_length = max(statistics.length, 1) / max(statistics.lines, 1)
        languages = statistics.languages(text)
        self.function_words = _function_words(text) if languages else frozenset()
        said = self.words(text)
        self.function_terms = _listed_terms(said, self.function_words) if self.function_words else set()
        self.light = LIGHT_TERMS.union(light, self.function_terms)
        asked = [term for _, found in said for term in found]
        counts = Counter(asked)
        renamed = list(variants.same_names(asked, aliases))
        others = [(term, form, variants.SYNONYM) for name, form in renamed for term in name.split()]
        others += variants.inflections(statistics, languages, [word for word, _ in said])
        named = _entity_terms(asked, statistics) | {terms.entity_term(form.split()) for _, form in renamed}
        held = statistics.frequencies([*counts, *named, *(form for _, form, _ in others)])
        if guess and len(counts) <= SHORT_QUERY:
            known = {*held, *self.light, *(term for term, _, _ in others)}
            guesses = list(
                variants.guesses(statistics, said, known, foreign=bool(languages), unasked=unasked)
            )
            held |= statistics.frequencies([form for _, form, _ in guesses])
            others += guesses
        others = [
            (t, form, s) for t, form, s in others if t in counts and form in held and form not in counts
        ]
        self.held = held  # how many lines hold each form
        self.entities = frozenset(named & held.keys())  # the terms of the entities that it names
        # How many lines hold each term. For each stored form, the terms that it matches and how strongly.
        self.holding, self.forms = _forms(counts, others, held, self.size + UNSEEN_ENTRIES)
        self.phrases = [form for form in self.forms if " " in form]
        self.weights = self._weights(said, counts)  # of each term, for ranking

    def words(self, text: str) -> list[Word]:
        """Return the words of the query, or of a part of it, without its function words."""
        return [
            (word, found)
            for word, found in words(text)
            if found and not (len(word) <= MAX_FUNCTION_WORD_LENGTH and word.lower() in self.function_words)
        ]

    def _weights(self, said: list[Word], counts: Mapping[str, int]) -> dict[str, float]:
        parts = {term for word, found in said if word.isalnum() and word.isascii() for term in found[:-1]}
        parts -= {found[-1] for _, found in said}
        return {
            term: count**REPEAT_POWER
            * (LIGHT_WEIGHT if term in self.light else PART_WEIGHT if term in parts else 1)
            * rarity(self.holding[term], self.size + UNSEEN_ENTRIES)
            * (1 + OPENING_TERMS / (OPENING_TERMS + at))
            for at, (term, count) in enumerate(counts.items())
        }


def trimmed(text: str) -> str:
    if len(text) <= MAX_CHARACTERS:
        return text
    return f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"


def sentences(text: str) -> list[str]:
    """Return the text's lines, cut at the ends of sentences."""
    for end in (". ", "? ", "! ", "。", "？", "！"):
        text = text.replace(end, end[0] + "\n")
    return text.split("\n")


def rarity(held: int, size: int) -> float:
    """Return BM25's inverse document frequency, in a form that stays above zero."""
    return log((size + 1) / (min(held, size) + 0.5))


def _function_words(text: str) -> frozenset[str]:
    from memory_skill.index import languages

    language = languages.detect(text)
    return languages.function_words(language) if language else frozenset()


def _listed_terms(said: list[Word], listed: frozenset[str]) -> set[str]:
    """Return the terms of the listed words. Where a script has no spaces, a term itself may be listed."""
    return {
        term
        for word, found in said
        for term in found
        if word.lower() in listed or (is_unspaced(term[0]) and (term in listed or listed.issuperset(term)))
    }


def _entity_terms(asked: list[str], statistics: Statistics) -> set[str]:
    """Return each run of terms that could be an entity's name."""
    starts = statistics.entity_starts(set(asked))
    return {
        terms.entity_term(asked[at : at + length])
        for at, term in enumerate(asked)
        if term in starts
        for length in range(1, MAX_ENTITY_TERMS + 1)
    }


def _forms(
    asked: Iterable[str], others: list[Variant], held: Mapping[str, int], size: int
) -> tuple[dict[str, int], dict[str, dict[str, float]]]:
    """Return how many lines hold each term, and what each form matches.

    A variant is as rare as all of its term's forms together, so it never outweighs the term.
    """
    together = Counter({term: held.get(term, 0) for term in asked})
    for term, form in {(term, form) for term, form, _ in others}:
        together[term] += held[form]
    own = {term: held.get(term) or together[term] for term in asked}
    forms = {term: {term: 1.0} for term in asked if term in held}
    for term, form, strength in others:
        discount = rarity(together[term], size) / rarity(own[term], size)
        forms.setdefault(form, {}).setdefault(term, strength * discount)
    return own, forms
