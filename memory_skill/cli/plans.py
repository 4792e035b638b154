"""The `gate` and `apply` commands."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, option
from memory_skill.cli.remember import reflect_due_line
from memory_skill.output.data import version
from memory_skill.output.lines import entry_line, title_of

if TYPE_CHECKING:
    from memory_skill.results.entries import Applied, Screened

_TITLE_BYTES = 60  # enough to tell the changes apart, for a caller who has just written them

File = Annotated[str, option("--file", "FILE", "The plan as JSON, or - for standard input.")]
PlanScope = Annotated[str | None, option("--scope", "SCOPE", "user or project, if the plan does not say.")]


def gate(file: File, scope: PlanScope = None, path: Folder = None, as_json: Json = False) -> None:
    """Screen a plan's candidates and show their neighbours. Writes nothing.

    Example: memory-skill gate --file plan.json
    """
    results = console.open_memory(path).gate(_plan(file, scope))
    console.emit(as_json, {"results": results}, _gate_lines(results))


def apply(file: File, scope: PlanScope = None, path: Folder = None, as_json: Json = False) -> None:
    """Commit all the changes of a plan, or none.

    Example: memory-skill apply --file plan.json
    """
    applied = console.open_memory(path).apply(_plan(file, scope))
    console.emit(as_json, applied, _apply_lines(applied))


def _plan(file: str, scope: str | None) -> Any:
    plan = console.read_json(file)
    plan = {"changes": plan} if isinstance(plan, list) else plan
    return {"scope": scope} | plan if isinstance(plan, dict) else plan


def _gate_lines(results: list["Screened"]) -> Iterator[str]:
    for number, result in enumerate(results, 1):
        detail = result.message or (entry_line(result.entry) if result.entry else "")
        yield f"{number}. {result.status}{': ' if detail else ''}{detail}"
        for title, entries in (("wording", result.by_wording), ("topic", result.by_topic)):
            yield from (f"  by {title}, version {version(entry)}: {entry_line(entry)}" for entry in entries)


def _apply_lines(applied: "Applied") -> Iterator[str]:
    for number, result in enumerate(applied.results, 1):
        named = (
            f": {result.entry.id} {title_of(result.entry, most_bytes=_TITLE_BYTES)}" if result.entry else ""
        )
        yield f"{number}. {result.status}{named}".rstrip()
    yield f"Plan {applied.status}."
    if applied.reflect_due:
        yield reflect_due_line(applied.reflect_due)
    if applied.chat:
        yield f"Chat {applied.chat} is marked as mined this far."
