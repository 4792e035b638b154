"""The maintenance report: what has aged, what is thinly sourced, and what is ready for the docs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memory_skill.arguments import check_count
from memory_skill.beliefs import records
from memory_skill.beliefs.decay import age, last_support
from memory_skill.model import BELIEFS, EXPERIENCES, PREFERENCE, REFLECTIONS, WORLD_KNOWLEDGE, Entry
from memory_skill.operations.reflect import finders
from memory_skill.operations.reflect.context import ReflectContext
from memory_skill.operations.reflect.items import excerpt
from memory_skill.output.lines import plural
from memory_skill.results.reflect import MaintenanceFinding, MaintenanceReport
from memory_skill.workspace.workspace import Workspace

Found = tuple[str, Sequence[Entry]]  # a note, and the entries that it is about


class Thresholds(NamedTuple):
    experience_days: int
    belief_days: int
    max_sources: int  # a fact with no more than these is thinly sourced
    stable_days: int
    stable_sources: int


def maintenance_report(
    workspace: Workspace, scope: str, thresholds: Thresholds, limit: int
) -> MaintenanceReport:
    """At most `limit` findings of each kind."""
    for name, value in (*thresholds._asdict().items(), ("limit", limit)):
        check_count(name, value, 0)
    stock = ReflectContext(workspace, scope)
    found: dict[str, list[Found]] = {
        "stale_code": [(lead.note, lead.entries) for lead in finders.changed_code(stock)],
        "stale_beliefs": list(_stale_beliefs(stock, thresholds.belief_days)),
        "duplicates": [(lead.note, lead.entries) for lead in finders.duplicates(stock) if not lead.is_kept],
        "single_source_facts": list(_thin_facts(stock, thresholds.max_sources)),
        "stable_lessons": list(_stable_lessons(stock, thresholds)),
        "stale_experiences": list(_stale_experiences(stock, thresholds.experience_days)),
    }
    findings = [
        MaintenanceFinding(kind, note, [excerpt(entry, workspace.known_secrets) for entry in entries])
        for kind, all_of_kind in found.items()
        for note, entries in all_of_kind[:limit]
    ]
    return MaintenanceReport(findings, {kind: len(all_of_kind) for kind, all_of_kind in found.items()})


def _stale_experiences(stock: ReflectContext, days: int) -> Iterator[Found]:
    for entry in _ageing(stock, EXPERIENCES):
        if (old := age(entry.date, stock.today)) is not None and old >= days:
            resting = [other.id for other in stock.dependents(entry) if not other.quotes_others]
            yield (
                f"{plural(old, 'day')} old" + (f", a source of {', '.join(resting[:3])}" if resting else ""),
                [entry],
            )


def _stale_beliefs(stock: ReflectContext, days: int) -> Iterator[Found]:
    for belief in _ageing(stock, BELIEFS):
        if (old := age(last_support(belief), stock.today)) is not None and old >= days:
            yield f"no support for {plural(old, 'day')}", [belief]


def _thin_facts(stock: ReflectContext, most: int) -> Iterator[Found]:
    for fact in reversed(stock.lessons(WORLD_KNOWLEDGE)):
        if (sources := records.count_sources(fact)) <= most:
            yield plural(sources, "source"), [fact]


def _stable_lessons(stock: ReflectContext, thresholds: Thresholds) -> Iterator[Found]:
    """Old enough, sourced well enough, and not in doubt. A preference is the person's, not the project's."""
    for entry in reversed(stock.lessons(WORLD_KNOWLEDGE, BELIEFS, REFLECTIONS, EXPERIENCES)):
        doubted = entry.section == BELIEFS and (entry.confidence or 0) < records.ESTABLISHED_FROM
        old, sources = age(entry.date, stock.today), records.count_sources(entry)
        if doubted or entry.context == PREFERENCE or old is None:
            continue
        if old >= thresholds.stable_days and sources >= thresholds.stable_sources:
            yield f"has held for {plural(old, 'day')}, with {plural(sources, 'source')}", [entry]


def _ageing(stock: ReflectContext, section: str) -> list[Entry]:
    """Oldest first. What is pinned or a preference does not age."""
    return [e for e in reversed(stock.lessons(section)) if not e.pinned and e.context != PREFERENCE]
