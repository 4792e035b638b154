"""The commands that keep the files in order: `curate`, `migrate` and `validate`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, Scope, flag, option
from memory_skill.errors import MemorySkillError
from memory_skill.output.lines import plural

if TYPE_CHECKING:
    from memory_skill import Memory
    from memory_skill.model import Problem
    from memory_skill.results.upkeep import Curated

_NEEDS_SHOWN = 3  # things to do after a curate; `maintenance-report` has the rest
_NOTHING = 'There is no memory here yet. Add some: memory-skill remember "what you learned"'


def curate(
    scope: Scope = "both",
    check: Annotated[bool, flag("--check", "Change nothing; exit 1 if a master is stale.")] = False,
    max_world: Annotated[int | None, option("--max-world", "N", "Facts to preview (15 at first).")] = None,
    max_beliefs: Annotated[
        int | None, option("--max-beliefs", "N", "Beliefs to preview (10 at first).")
    ] = None,
    max_summaries: Annotated[
        int | None, option("--max-summaries", "N", "Summaries to preview (10 at first).")
    ] = None,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Fold fragments, archive dead entries, refresh MEMORY.md, and say what needs you.

    Example: memory-skill curate --max-world 20
    """
    memory = console.open_memory(path)
    done = memory.curate(
        scope=scope, max_world=max_world, max_beliefs=max_beliefs, max_summaries=max_summaries, check=check
    )
    lines = list(_curated_lines(done, check)) or [_NOTHING]
    if done.scopes and not (check or as_json):
        needs = list(_needs_lines(memory, scope))
        lines += ["Needs you:", *needs] if needs else ["Nothing needs you."]
    console.emit(as_json, done, lines, int(check and done.stale))


def migrate(scope: Scope = "both", path: Folder = None, as_json: Json = False) -> None:
    """Split a MEMORY.md that holds the sections itself into section files.

    Example: memory-skill migrate --scope project
    """
    done = console.open_memory(path).migrate(scope=scope)
    lines = [
        f"{each.scope}: moved {plural(each.entries, 'entry', 'entries')}, kept {console.short(each.backup)}"
        for each in done
        if each.backup
    ]
    console.emit(as_json, {"scopes": done}, lines or ["Nothing to migrate."])


def validate(scope: Scope = "both", path: Folder = None, as_json: Json = False) -> None:
    """Report each problem in the memory files, with its file and line. Exits 1 if there is any.

    Example: memory-skill validate --scope project
    """
    problems = console.open_memory(path).validate(scope=scope)
    lines = list(map(_problem_line, problems))
    console.emit(as_json, {"problems": problems}, lines or ["No problems."], int(bool(problems)))


def _needs_lines(memory: "Memory", scope: Scope) -> Iterator[str]:
    """Yield what is left for the person after curating: faults in the files, then things to do."""
    from memory_skill.operations.reflect.report import needs_you_lines

    try:
        problems, report = memory.validate(scope=scope), memory.maintenance_report(scope=scope)
    except MemorySkillError as error:  # the curating is done, and a fault in the other scope does not undo it
        yield f"- {error}"
        return
    if problems:
        first = problems[0]
        more = f" ({len(problems) - 1:,} more: memory-skill validate)" if problems[1:] else ""
        yield f"- {_problem_line(first)}{more}"
    yield from needs_you_lines(report, _NEEDS_SHOWN)


def _problem_line(problem: "Problem") -> str:
    line = f":{problem.line}" if problem.line else ""
    return f"{console.short(problem.file)}{line}: {problem.kind}: {problem.message}"


def _curated_lines(done: "Curated", check: bool) -> Iterator[str]:
    for each in done.scopes:
        state = (
            "is current" if not each.stale else "is stale; run `memory-skill curate`" if check else "updated"
        )
        work = [
            f"{verb} {plural(count, *nouns)}"
            for verb, count, nouns in (
                ("migrated", each.migrated, ("entry", "entries")),
                ("folded", each.folded, ("fragment",)),
                ("archived", each.archived, ("entry", "entries")),
            )
            if count
        ]
        backup = [f"backup in {console.short(each.backup)}"] if each.backup else []
        yield "; ".join([f"{each.scope}: {console.short(each.master)} {state}", *work, *backup])
