"""The commands that keep the files in order: `curate`, `migrate` and `validate`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, Scope, flag, option
from memory_skill.output.lines import plural

if TYPE_CHECKING:
    from memory_skill.results.upkeep import Curated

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
    """Fold fragments, archive dead entries and refresh MEMORY.md.

    Example: memory-skill curate --max-world 20
    """
    done = console.open_memory(path).curate(
        scope=scope, max_world=max_world, max_beliefs=max_beliefs, max_summaries=max_summaries, check=check
    )
    console.emit(
        as_json, done, _curated_lines(done, check) if done.scopes else [_NOTHING], int(check and done.stale)
    )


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
    lines = [
        f"{console.short(p.file)}{f':{p.line}' if p.line else ''}: {p.kind}: {p.message}" for p in problems
    ]
    console.emit(as_json, {"problems": problems}, lines or ["No problems."], int(bool(problems)))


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
