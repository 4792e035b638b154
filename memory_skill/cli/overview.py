"""The `roots`, `stats` and `tags` commands."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, Scope, option
from memory_skill.output.lines import plural

if TYPE_CHECKING:
    from memory_skill.results.reading import ScopeStats, Tags

_NAMES_SHOWN = 100  # JSON has them all


def roots(path: Folder = None, as_json: Json = False) -> None:
    """Show which folders are in use, and why.

    Example: memory-skill roots
    """
    found = console.open_memory(path).roots()
    lines = [
        f"{r.scope:8} {r.folder} ({r.why}{'' if r.exists else '; nothing stored yet'})" for r in found.roots
    ]
    lines += [f"{'settings':8} {file}" for file in found.config]
    console.emit(as_json, found, [*lines, f"{'cache':8} {found.cache}", f"{'state':8} {found.state}"])


def stats(scope: Scope = "both", path: Folder = None, as_json: Json = False) -> None:
    """Count the entries of each scope and section.

    Example: memory-skill stats
    """
    scopes = console.open_memory(path).stats(scope=scope)
    console.emit(as_json, {"scopes": scopes}, (line for each in scopes for line in _stats_lines(each)))


def tags(
    define: Annotated[
        tuple[str, str] | None, option("--define", "NAME TEXT", "Add a context, with what it covers.")
    ] = None,
    scope: Scope = "both",
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """List the contexts with their definitions, and the entities and topics in use.

    Example: memory-skill tags --define perf "Speed and memory use."
    """
    memory = console.open_memory(path)
    if define:
        memory.apply(
            {"scope": "user" if scope == "both" else scope, "contexts": dict([define]), "changes": []}
        )
    found = memory.tags(scope=scope)
    console.emit(as_json, found, _tags_lines(found))


def _stats_lines(stats: "ScopeStats") -> Iterator[str]:
    yield f"{stats.scope}: {stats.live:,} live, {stats.dead:,} dead, {stats.forgotten:,} forgotten or moved"
    yield from (f"  {count:>6,} {section.replace('_', ' ')}" for section, count in stats.sections.items())
    waiting = f"{plural(stats.fragments, 'fragment')}, {stats.spooled:,} spooled"
    yield f"  {plural(stats.entities, 'entity', 'entities')}, {waiting}, {stats.bytes:,} bytes"


def _tags_lines(tags: "Tags") -> Iterator[str]:
    yield "Contexts:"
    yield from (f"  {c.name:11}{c.entries:>4}  {c.definition or '(not defined)'}" for c in tags.contexts)
    for title, counts in (("Entities", tags.entities), ("Topics", tags.topics)):
        names = [f"{name} ({count})" for name, count in counts.items()]
        more = [f"and {len(names) - _NAMES_SHOWN:,} more"] if len(names) > _NAMES_SHOWN else []
        yield f"{title}: {', '.join(names[:_NAMES_SHOWN] + more) or 'none yet'}"
