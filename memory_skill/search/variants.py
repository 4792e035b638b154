"""Other forms in which a query's term may be stored: aliases, inflections, typos, endings and compounds."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from memory_skill.index.analyser import analyse, is_unspaced, name_terms, stem
from memory_skill.index.english import ABBREVIATIONS
from memory_skill.index.statistics import Statistics

# How much of a term's weight a variant earns. An exact match always ranks first.
INFLECTION = 0.95
SYNONYM = 0.9
TYPO = 0.8
ENDING = 0.6
# One edit turns most shorter words into another real word.
MIN_TYPO_LENGTH = 5
MIN_UNASKED_TYPO_LENGTH = 8  # an unknown word of a prompt is seldom a typo, and each guess costs time
MAX_TYPO_LENGTH = 24
# A query with more unknown words than this is about something that the store does not hold.
MAX_TYPOS = 2
# "postgres" finds "postgresql", but "port" must not find "portal".
MIN_ROOT_LENGTH = 5
MAX_ENDING_LENGTH = 5
# The shortest part of a compound. Outside the Latin script a root has fewer letters.
MIN_PART_LENGTH = 5
MIN_FOREIGN_PART_LENGTH = 4
MIN_NON_LATIN_PART_LENGTH = 3
# Compounds are found by reading the whole vocabulary. Stores in English have few, so a prompt does not look
# there, nor a query of more than this many words. No query looks for more words than this.
MAX_COMPOUND_WORDS = 4

_HEBREW = "\u0590"  # where the scripts with short roots begin
_LETTERS = "abcdefghijklmnopqrstuvwxyz"

# A term as the query has it, a form that an entry may have (one term, or several with spaces between), and
# how much of the term's weight that earns.
Variant = tuple[str, str, float]


def same_names(asked: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, str]]:
    """Yield pairs of a name that the query holds and another name for the same thing, both as terms."""
    text = f" {' '.join(asked)} "
    # To analyse every abbreviation would take longer than the search. A stem keeps its first three letters.
    likely = [names for names in ABBREVIATIONS if any(f" {name[:3]}" in text for name in names)]
    for names in (*((main, *others) for main, others in aliases.items()), *likely):
        group = [" ".join(name_terms(name)) for name in names]
        for name in group:
            if name and f" {name} " in text:
                yield from ((name, other) for other in group if other and other != name)


def inflections(statistics: Statistics, languages: Sequence[str], words: Sequence[str]) -> Iterator[Variant]:
    """Yield the terms that have the same stem as one of these words, in one of the languages."""
    for language in languages:
        from memory_skill.index.languages import roots

        asked: dict[str, list[str]] = {}
        for root, term in sorted(roots(language, {word.lower() for word in words})):
            asked.setdefault(root, []).append(term)
        for root, form in statistics.inflections(language, list(asked)):
            yield from ((term, form, INFLECTION) for term in asked[root] if term != form)


def guesses(
    statistics: Statistics,
    said: Sequence[tuple[str, tuple[str, ...]]],
    known: Collection[str],
    *,
    foreign: bool,
    unasked: bool,
) -> Iterator[Variant]:
    """Yield other endings of the query's terms, and typos and compounds of the words that are not `known`.

    `foreign` says that the query could be in a language of the stores' other than English.
    """
    yield from _endings(statistics, {term for _, terms in said for term in terms})
    unknown = {
        terms[0]: word.lower()
        for word, terms in said
        if len(terms) == 1 and terms[0] not in known and not is_unspaced(word[0])
    }
    yield from _typos(unknown, MIN_UNASKED_TYPO_LENGTH if unasked else MIN_TYPO_LENGTH)
    if foreign or (len(said) <= MAX_COMPOUND_WORDS and not unasked):
        yield from _compounds(statistics, unknown, MIN_FOREIGN_PART_LENGTH if foreign else MIN_PART_LENGTH)


def _typos(unknown: Mapping[str, str], shortest: int) -> Iterator[Variant]:
    """Yield every word one edit away from each of these."""
    suspects = {
        term: word
        for term, word in unknown.items()
        if MIN_TYPO_LENGTH <= len(word) <= MAX_TYPO_LENGTH and word.isascii() and word.isalpha()
    }
    if len(suspects) <= MAX_TYPOS:
        for term, word in suspects.items():
            if len(word) >= shortest:
                yield from ((term, form, TYPO) for form in sorted(set(map(stem, _edits(word)))))


def _endings(statistics: Statistics, asked: Collection[str]) -> Iterator[Variant]:
    """Yield the terms that differ from one of these by an ending that no stemmer knows."""
    roots = sorted(term for term in asked if len(term) >= MIN_ROOT_LENGTH and term.isalpha())
    yield from ((root, form, ENDING) for root, form in statistics.completions(roots, MAX_ENDING_LENGTH))
    for term in roots:
        shortest = max(MIN_ROOT_LENGTH, len(term) - MAX_ENDING_LENGTH)
        yield from ((term, term[:length], ENDING) for length in range(shortest, len(term)))


def _compounds(statistics: Statistics, unknown: Mapping[str, str], shortest: int) -> Iterator[Variant]:
    """Yield the terms that hold one of these words, and the words with which one of these begins or ends."""
    least = {
        term: MIN_NON_LATIN_PART_LENGTH if term[0] > _HEBREW else shortest
        for term in unknown
        if not term[0].isdigit()
    }
    long_enough = [term for term in least if len(unknown[term]) >= least[term]]
    wanted = sorted(long_enough, key=len, reverse=True)[:MAX_COMPOUND_WORDS]
    for form in statistics.containing([term[:MIN_FOREIGN_PART_LENGTH] for term in wanted]):
        for term in wanted:
            # As a compound's last part, a word may have lost more of its ending than it does alone.
            at = form.rfind(term[:MIN_FOREIGN_PART_LENGTH])
            is_last_part = at > 0 and analyse(form[:at] + unknown[term]) == [form]
            if is_last_part or (term in form and len(term) >= least[term]):
                yield term, form, ENDING
    for term in wanted:
        word = unknown[term]
        for length in range(least[term], min(len(word), MAX_TYPO_LENGTH)):
            yield from ((term, form, ENDING) for form in analyse(f"{word[:length]} {word[-length:]}"))


def _edits(word: str) -> Iterator[str]:
    """Yield each spelling one edit away. People rarely mistype a first letter, other than by a swap."""
    yield word[1] + word[0] + word[2:]
    for at in range(1, len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in _LETTERS:
            yield head + letter + tail
            yield head + letter + tail[1:]
