"""The `reflect` and `maintenance-report` commands."""

from typing import Annotated

from memory_skill import model
from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, Scope, option
from memory_skill.errors import UsageError


def reflect(
    apply: Annotated[
        str | None, option("--apply", "FILE", "Verdicts as JSON, or - for standard input.")
    ] = None,
    scope: Annotated[
        model.Scope, option("--scope", "SCOPE", "user (the default), project or both.")
    ] = "user",
    budget: Annotated[int, option("--budget", "TOKENS", "The worklist's size (default 4000).")] = 4000,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Retire weak beliefs, refresh summaries, and list what needs judgement.

    Verdicts are a JSON list, applied whole or not at all, like
    `[{"action": "reinforce", "id": "t6b1", "evidence": ["kq7w"], "reason": "It held again."}]`.

    The actions, with their keys: reinforce, weaken, contradict and unrelated (id, evidence); add (section,
    text, from); supersede (id or a list of ids, text); retract (id, reason); merge (ids, text); retag (id,
    pinned); establish (id of a belief, which becomes a fact); close (id, by); keep (key). Evidence, from and
    ids are lists of ids. Add, supersede, merge and retag also take title, when (a list of what a future
    request would say) and before (a list of the first words of commands).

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
        int, option("--experience-days", "N", "An entry is unused after this long unopened (90).")
    ] = 90,
    belief_days: Annotated[
        int, option("--belief-days", "N", "A belief is stale after this long without support (120).")
    ] = 120,
    max_sources: Annotated[
        int, option("--max-sources", "N", "Check opened facts with this few sources (1).")
    ] = 1,
    stable_days: Annotated[int, option("--stable-days", "N", "A stable lesson is this old (30).")] = 30,
    stable_sources: Annotated[
        int, option("--stable-sources", "N", "A stable lesson has this many sources (3).")
    ] = 3,
    limit: Annotated[
        int | None, option("--limit -n", "N", "List this many of each kind, not ten in all.")
    ] = None,
    scope: Scope = "both",
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """List things to do, most pressing first, each with its command. Changes nothing.

    Example: memory-skill maintenance-report --experience-days 180
    """
    from memory_skill.operations.reflect.report import maintenance_lines

    report = console.open_memory(path).maintenance_report(
        scope=scope,
        experience_days=experience_days,
        belief_days=belief_days,
        max_sources=max_sources,
        stable_days=stable_days,
        stable_sources=stable_sources,
        limit=20 if limit is None else limit,
    )
    console.emit(as_json, report, maintenance_lines(report, short=limit is None))
