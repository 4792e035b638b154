"""What in a store needs judgement. Each function finds one kind of item, and says how much it is worth."""

from collections.abc import Iterator

from memory_skill.beliefs import records
from memory_skill.beliefs.decay import days_before, noted_date
from memory_skill.index.disputes import Forks
from memory_skill.index.quotes import is_extractive
from memory_skill.model import (
    BELIEFS,
    ENTITY_SUMMARIES,
    EXPERIENCES,
    OPEN_KINDS,
    REFLECTIONS,
    WORLD_KNOWLEDGE,
    Entry,
)
from memory_skill.operations.entries.verify import stale_entries
from memory_skill.operations.reflect import disagreement
from memory_skill.operations.reflect.context import ReflectContext
from memory_skill.operations.reflect.items import COVERS, Candidate
from memory_skill.operations.reflect.likeness import Pair, groups
from memory_skill.output.lines import plural
from memory_skill.write.subjects import by_subject, fingerprint, is_lesson, subject

# What a wrong memory costs comes first, then what is learned, then tidiness.
_CONTRADICTION, _EVIDENCE, _FAILURES, _STALE, _THREAD = 90, 80, 70, 60, 50
_KNOWLEDGE, _DUPLICATES, _CLUSTER, _OVERDUE = 45, 40, 30, 25

_SHOWN = 6  # entries in one part of an item, so that one item leaves room for others
_OFFERED = 30  # the experiences closest to a belief; past these, a verdict is nearly always "unrelated"
_LATE_DAYS = 30  # an experience may arrive after a belief that it predates: by a merge, or from an old chat
_INDIRECT_SHARE = 0.3  # of a belief's terms, for an experience that shares no entity with it
_ANSWER_SHARE = {True: 0.3, False: 0.5}  # of a thread's terms, with and without a shared entity
_CONVERGING = 0.5  # Dice's coefficient between experiences that tell the same
_REPEATED = 2  # failures
_CONCLUSIONS = (REFLECTIONS, BELIEFS, WORLD_KNOWLEDGE)  # each covers the experiences that it was drawn from


def beliefs_to_review(stock: ReflectContext) -> Iterator[Candidate]:
    for belief in stock.lessons(BELIEFS):
        evidence = _new_evidence(stock, belief)
        overdue = records.is_overdue(belief, stock.today)
        if not evidence and not overdue:
            continue
        reviewed = records.last_review(belief)
        note = f"{plural(len(evidence), 'experience')} to weigh" if evidence else "no new evidence"
        note += f", of which {_SHOWN} now" if len(evidence) > _SHOWN else ""
        note += f"; unreviewed since {reviewed}" if overdue and reviewed else ""
        dependents = [entry for entry in stock.dependents(belief) if not entry.quotes_others]
        value = (
            _EVIDENCE + min(len(evidence), _SHOWN) if evidence else _OVERDUE + 5 * (belief.confidence or 0)
        )
        yield Candidate(
            "belief", value, note, [belief], evidence[:_SHOWN], dependents[:_SHOWN], insists=overdue
        )


def contradictions(stock: ReflectContext) -> Iterator[Candidate]:
    """Experiences are often alike by accident, and mislead less than a fact does."""
    disputed = set()
    indexes = map(stock.workspace.index, stock.workspace.stores(stock.scope))
    for ids in (ids for index in indexes for ids in Forks(index).disputes):
        if len(rivals := [entry for id in ids if (entry := stock.get(id)) and stock.has(entry)]) > 1:
            disputed |= {entry.id for entry in rivals}
            yield Candidate(
                "contradiction", _CONTRADICTION + 2, "rival corrections of one entry", rivals[:_SHOWN]
            )
    for (likeness, *entries), difference in disagreement.contradictions(stock.corpus, stock.pairs):
        if all(entry.id in disputed for entry in entries):
            continue
        entries.sort(key=lambda entry: entry.scope not in stock.scopes)
        told = all(entry.section == EXPERIENCES for entry in entries)
        yield Candidate(
            "contradiction", (_THREAD if told else _CONTRADICTION) + likeness, difference, entries
        )


def duplicates(stock: ReflectContext) -> Iterator[Candidate]:
    for group in disagreement.duplicates(stock.corpus, stock.pairs):
        yield Candidate(
            "duplicates", _DUPLICATES + min(len(group), 4), "nearly the same words", group[:_SHOWN]
        )


def clusters(stock: ReflectContext) -> Iterator[Candidate]:
    """By entity, then by wording. No experience is in two."""
    free = {entry.id: entry for entry in _uncovered(stock)}
    alike = groups([pair for pair in stock.pairs if _both(pair, free)])
    named = by_subject(stock.view, free.values()).items()
    candidates = [*((f"about {name}", group) for name, group in named), *(("worded alike", g) for g in alike)]
    for label, candidate in sorted(candidates, key=lambda c: (-_failures(c[1]), -len(c[1]))):
        group = [entry for entry in candidate if entry.id in free]
        failures = _failures(group)
        if failures < _REPEATED and len(group) < records.ENOUGH_SOURCES:
            continue
        for entry in group:
            del free[entry.id]
        group.sort(key=lambda entry: entry.outcome != "failure")
        note = f"{plural(len(group), 'experience')} {label}" + (f", {failures} failed" if failures else "")
        value = _FAILURES + min(failures, 9) if failures >= _REPEATED else _CLUSTER + min(len(group), 9)
        yield Candidate("cluster", value, note, group[:_SHOWN])


def knowledge(stock: ReflectContext) -> Iterator[Candidate]:
    for belief in stock.lessons(BELIEFS):
        sources = records.count_sources(belief)
        if (belief.confidence or 0) >= records.ESTABLISHED_FROM and sources >= records.ENOUGH_SOURCES:
            note = f"a strong belief, with {plural(sources, 'source')}"
            yield Candidate("knowledge", _KNOWLEDGE + 1, note, [belief], occasion=str(sources))
    claimed = {
        id for entry in stock.entries if entry.section == BELIEFS for id in records.supporting_ids(entry)
    }
    free = {
        entry.id: entry
        for entry in stock.lessons(EXPERIENCES)
        if entry.id not in claimed and all(e.section != WORLD_KNOWLEDGE for e in stock.dependents(entry))
    }
    for group in groups([pair for pair in stock.pairs if pair.likeness >= _CONVERGING and _both(pair, free)]):
        if len(group) >= records.ENOUGH_SOURCES:
            yield Candidate(
                "knowledge", _KNOWLEDGE, f"{len(group)} experiences tell the same", group[:_SHOWN]
            )


def stale(stock: ReflectContext) -> Iterator[Candidate]:
    """Written summaries and reflections whose sources have died, and summaries that are behind."""
    about = by_subject(stock.view, filter(is_lesson, stock.own))
    for entry in stock.own:
        if entry.section not in (ENTITY_SUMMARIES, REFLECTIONS) or is_extractive(entry):
            continue
        sources = [
            source for id in entry.derived_from if id not in entry.supersedes and (source := stock.get(id))
        ]
        if dead := [source for source in sources if not source.live]:
            newer = [new for old in dead for new in stock.view.replacements(old) if new.live]
            note = f"{len(dead)} of its {plural(len(sources), 'source')} died"
            yield Candidate(
                "stale", _STALE + len(dead) / len(sources), note, [entry], [*dead, *newer][:_SHOWN]
            )
        elif entry.section == ENTITY_SUMMARIES and entry.entities:
            known = [
                e for e in about.get(subject(stock.view, entry.entities[0]), []) if e.scope == entry.scope
            ]
            newer = [e for e in known if e not in sources and (e.date or "") >= (entry.date or "")]
            if entry.meta[COVERS] != fingerprint(known) if COVERS in entry.meta else newer:
                note = "its entity's entries have changed since it was written"
                yield Candidate(
                    "stale", _KNOWLEDGE, note, [entry], (newer or known)[:_SHOWN], (), fingerprint(known)
                )


def changed_code(stock: ReflectContext) -> Iterator[Candidate]:
    for entry, reason in stale_entries(stock.workspace, stock.scope):
        if entry.scope in stock.scopes and stock.has(entry):
            yield Candidate("code", _STALE, reason, [entry], occasion=reason)


def answered(stock: ReflectContext) -> Iterator[Candidate]:
    for thread in stock.own:
        if thread.kind not in OPEN_KINDS:
            continue
        answers = [
            entry
            for entry, direct, share in stock.corpus.bearing_on(thread)
            if share >= _ANSWER_SHARE[direct] and (entry.date or "") >= (thread.date or "")
        ]
        if answers:
            yield Candidate(
                "thread", _THREAD, f"a later entry may settle this {thread.kind}", [thread], answers[:2]
            )


def _new_evidence(stock: ReflectContext, belief: Entry) -> list[Entry]:
    """The review's date cannot be the limit: it may have left some over for the next round."""
    reviewed = noted_date(belief, records.REVIEWED)
    since = days_before(belief.date or reviewed, _LATE_DAYS) if reviewed else ""
    closest = [
        entry
        for entry, direct, share in stock.corpus.bearing_on(belief)
        if entry.section == EXPERIENCES
        and (direct or share >= _INDIRECT_SHARE)
        and (entry.date or since) >= since
    ]
    # What came after the review is always offered, however many older ones are closer.
    offered = [
        e for place, e in enumerate(closest) if place < _OFFERED or (reviewed and (e.date or "") > reviewed)
    ]
    return records.unjudged(belief, offered, stock.get)


def _uncovered(stock: ReflectContext) -> Iterator[Entry]:
    """A reflection that names no sources, as one typed by hand, covers its entities up to its date."""
    unsourced = (entry for entry in stock.entries if entry.section == REFLECTIONS and not entry.derived_from)
    latest = {name: group[0].date or stock.today for name, group in by_subject(stock.view, unsourced).items()}
    for entry in stock.lessons(EXPERIENCES):
        dates = [latest[name] for entity in entry.entities if (name := subject(stock.view, entity)) in latest]
        cited = any(other.section in _CONCLUSIONS for other in stock.dependents(entry))
        if not cited and all((entry.date or "") > date for date in dates):
            yield entry


def _failures(entries: list[Entry]) -> int:
    return sum(entry.outcome == "failure" for entry in entries)


def _both(pair: Pair, among: dict[str, Entry]) -> bool:
    return pair.newer.id in among and pair.older.id in among


FINDERS = (contradictions, beliefs_to_review, clusters, stale, changed_code, answered, knowledge, duplicates)
