"""The `reflect` and `maintenance-report` commands."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, Scope, option
from memory_skill.errors import UsageError

if TYPE_CHECKING:
    from memory_skill.results.reflect import MaintenanceReport

_TITLES = {
    "stale_code": "Entries whose code has changed",
    "stale_beliefs": "Stale beliefs",
    "duplicates": "Duplicates",
    "single_source_facts": "Facts with few sources",
    "stable_lessons": "Stable enough for AGENTS.md or the docs",
    "stale_experiences": "Stale experiences",
}


def reflect(
    apply: Annotated[
        str | None, option("--apply", "FILE", "Verdicts as JSON, or - for standard input.")
    ] = None,
    scope: Annotated[str, option("--scope", "SCOPE", "user (the default), project or both.")] = "user",
    budget: Annotated[int, option("--budget", "TOKENS", "The worklist's size (default 4000).")] = 4000,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Retire weak beliefs, refresh summaries, and list what needs judgement.

    Verdicts are a JSON list, applied whole or not at all, like
    `[{"action": "reinforce", "id": "t6b1", "evidence": ["kq7w"], "reason": "It held again."}]`.

    The actions, with their keys: reinforce, weaken, contradict and unrelated (id, evidence); add (section,
    text, from); supersede (id, text); retract (id, reason); merge (ids); establish (id of a belief, which
    becomes a fact); close (id, by); keep (key). Evidence, from and ids are lists of ids.

    Example: memory-skill reflect --apply verdicts.json
    """
    from memory_skill.operations.reflect.report import reflected_lines

    memory = console.open_memory(path)
    plan = None if apply is None else console.read_json(apply)
    if apply is not None and plan is None:
        raise UsageError('The verdicts are null. Give a list, like [{"action": "keep", "key": "..."}].')
    done = memory.reflect(scope=scope, plan=plan, budget=budget)
    console.emit(as_json, done, reflected_lines(done, items=apply is None))


def maintenance_report(
    experience_days: Annotated[
        int, option("--experience-days", "N", "An experience is stale at this age (90).")
    ] = 90,
    belief_days: Annotated[
        int, option("--belief-days", "N", "A belief is stale after this long without support (120).")
    ] = 120,
    max_sources: Annotated[int, option("--max-sources", "N", "List facts with this few sources (1).")] = 1,
    stable_days: Annotated[int, option("--stable-days", "N", "A stable lesson is this old (30).")] = 30,
    stable_sources: Annotated[
        int, option("--stable-sources", "N", "A stable lesson has this many sources (3).")
    ] = 3,
    limit: Annotated[int, option("--limit -n", "N", "How many of each kind to list (20).")] = 20,
    scope: Scope = "both",
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """List what is old, thinly sourced, repeated or ready for the docs. Changes nothing.

    Example: memory-skill maintenance-report --experience-days 180
    """
    report = console.open_memory(path).maintenance_report(
        scope=scope,
        experience_days=experience_days,
        belief_days=belief_days,
        max_sources=max_sources,
        stable_days=stable_days,
        stable_sources=stable_sources,
        limit=limit,
    )
    console.emit(
        as_json, report, _report_lines(report) if any(report.counts.values()) else ["Nothing to report."]
    )


def _report_lines(report: "MaintenanceReport") -> Iterator[str]:
    from memory_skill.operations.reflect.report import excerpt_line

    for number, (kind, count) in enumerate(pair for pair in report.counts.items() if pair[1]):
        findings = [finding for finding in report.findings if finding.kind == kind]
        yield from [""] if number else []
        yield f"## {_TITLES[kind]} ({count:,})"
        for finding in findings:
            yield f"{excerpt_line(finding.entries[0])} [{finding.note}]"
            yield from (f"  {excerpt_line(other)}" for other in finding.entries[1:])
        if count > len(findings):
            yield f"({count - len(findings):,} more: raise --limit)"
