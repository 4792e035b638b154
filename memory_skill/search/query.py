"""A query's terms, weighed against the pooled statistics of the stores that it will search."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import log
from typing import NamedTuple

from memory_skill.index import terms
from memory_skill.index.analyser import analyse, stem
from memory_skill.index.english import LIGHT_WORDS
from memory_skill.search import variants
from memory_skill.search.periods import Period
from memory_skill.search.variants import Variant

# A longer query keeps its start and its end, where people put the request around what they paste.
MAX_CHARACTERS = 8_000
# A query of more terms than this has enough to match on without guesses at typos and endings.
SHORT_QUERY = 30
MAX_ENTITY_TERMS = 4
# A repeated term counts as its count to this power, so that a pasted log cannot drown the request.
REPEAT_POWER = 0.4
LIGHT_WEIGHT = 0.4
# People state their subject first. The first term counts double, and the extra has halved by this one.
LEAD_TERMS = 20
# Rarity is counted as if the stores had this many more entries about other things. Without them, a term
# that every entry of a young store holds would be worth nothing.
UNSEEN_ENTRIES = 5
# The same for `Term.evidence`, which is compared with a fixed floor and so must vary less with size.
UNSEEN_ENTRIES_FOR_EVIDENCE = 100

LIGHT_TERMS = frozenset(map(stem, LIGHT_WORDS))


class Term(NamedTuple):
    weight: float  # for ranking
    evidence: float  # for the relevance floor: about 1 for a term that one entry holds


class Query(NamedTuple):
    text: str
    terms: dict[str, Term]
    # For each stored form, the query's terms that it matches and how strongly.
    forms: dict[str, dict[str, float]]
    phrases: list[str]  # the forms that have several terms
    entities: frozenset[str]  # the entity terms of the entities that it names
    held: Mapping[str, int]  # how many lines hold each form
    period: Period | None
    size: int  # of the stores, in lines
    mean_length: float


def trimmed(text: str) -> str:
    if len(text) <= MAX_CHARACTERS:
        return text
    return f"{text[: MAX_CHARACTERS // 2]} {text[-MAX_CHARACTERS // 2 :]}"


def sentences(text: str) -> list[str]:
    for end in (". ", "? ", "! "):
        text = text.replace(end, end[0] + "\n")
    return text.split("\n")


def weigh(
    dbs: Sequence[sqlite3.Connection],
    text: str,
    *,
    aliases: Mapping[str, Sequence[str]] = {},
    period: Period | None = None,
    guess: bool = True,
) -> Query:
    """Work out what to look for. With `guess`, a short query also tries typos and other endings."""
    asked = analyse(text)
    counts = Counter(asked)
    renamed = list(variants.same_names(asked, aliases))
    others = [Variant(term, form, variants.SYNONYM) for name, form in renamed for term in name.split()]
    named = _entity_terms(asked, counts, dbs) | {terms.entity_term(form.split()) for _, form in renamed}
    held = frequencies(dbs, [*counts, *named, *(variant.form for variant in others)])
    if guess and len(counts) <= SHORT_QUERY:
        known = {*held, *(variant.term for variant in others)}
        guesses = [*variants.typos(text, counts.keys() - known), *variants.endings(dbs, counts)]
        held |= frequencies(dbs, [variant.form for variant in guesses])
        others += guesses
    others = [variant for variant in others if variant.form in held and variant.form not in counts]
    size, length = map(sum, zip((0, 0), *map(terms.totals, dbs), strict=True))
    weighed, forms = _weights(_emphasis(counts, period), others, held, size)
    entities = frozenset(named & held.keys())
    phrases = [form for form in forms if " " in form]
    return Query(text, weighed, forms, phrases, entities, held, period, size, max(length, 1) / max(size, 1))


def frequencies(dbs: Sequence[sqlite3.Connection], forms: Sequence[str]) -> dict[str, int]:
    """How many lines hold each form. For a form of several terms, the count of its rarest stands in."""
    held: Counter[str] = Counter()
    wanted = set(" ".join(forms).split())
    for db in dbs:
        held.update(terms.frequencies(db, wanted))
    phrases = {form: min(held[term] for term in form.split()) for form in forms if " " in form}
    return {form: count for form, count in {**held, **phrases}.items() if count}


def _entity_terms(asked: list[str], counts: Iterable[str], dbs: Sequence[sqlite3.Connection]) -> set[str]:
    """Each run of terms that could be an entity's name."""
    starts = {term for db in dbs for term in terms.entity_starts(db, counts)}
    return {
        terms.entity_term(asked[at : at + length])
        for at, term in enumerate(asked)
        if term in starts
        for length in range(1, MAX_ENTITY_TERMS + 1)
    }


def _emphasis(counts: Mapping[str, int], period: Period | None) -> dict[str, float]:
    light = LIGHT_TERMS.union(analyse(period.words)) if period else LIGHT_TERMS
    return {
        term: count**REPEAT_POWER * (LIGHT_WEIGHT if term in light else 1) for term, count in counts.items()
    }


def _weights(
    emphasis: dict[str, float], others: list[Variant], held: Mapping[str, int], size: int
) -> tuple[dict[str, Term], dict[str, dict[str, float]]]:
    """A variant is as rare as all of its term's forms together, so it never outweighs the term."""
    together = Counter({term: held.get(term, 0) for term in emphasis})
    for term, form in {(variant.term, variant.form) for variant in others}:
        together[term] += held[form]
    own = {term: held.get(term) or together[term] for term in emphasis}
    forms = {term: {term: 1.0} for term in emphasis if term in held}
    for term, form, strength in others:
        discount = _rarity(together[term], size + UNSEEN_ENTRIES) / _rarity(own[term], size + UNSEEN_ENTRIES)
        forms.setdefault(form, {}).setdefault(term, strength * discount)
    weighed = {}
    padded = size + UNSEEN_ENTRIES_FOR_EVIDENCE
    for at, (term, stress) in enumerate(emphasis.items()):
        weight = stress * _rarity(own[term], size + UNSEEN_ENTRIES) * (1 + LEAD_TERMS / (LEAD_TERMS + at))
        weighed[term] = Term(weight, stress * _rarity(own[term], padded) / _rarity(1, padded))
    return weighed, forms


def _rarity(held: int, size: int) -> float:
    return log((size + 1) / (min(held, size) + 0.5))
