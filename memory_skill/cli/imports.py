"""The `import` and `export` commands."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, Scope, argument, flag, option
from memory_skill.model import WriteScope
from memory_skill.output.lines import entry_line, plural

if TYPE_CHECKING:
    from memory_skill.results.transfer import Imported, ImportSource

_PLACES_SHOWN = 3  # for each reason; JSON has them all
_PREVIEW_CHARACTERS = 200
# Nothing is lost when these are skipped, so a count will do. Every other skip gets its own line.
_ROUTINE = ("duplicate", "repeat", "generated", "markup")


def import_memory(
    source: Annotated[
        Path | None, argument("[PATH]", "A file or folder. Without one, list what can be imported.")
    ] = None,
    dry_run: Annotated[bool, flag("--dry-run", "Show what would be added, and change nothing.")] = False,
    scope: Annotated[WriteScope | None, option("--scope", "SCOPE", "user (the default) or project.")] = None,
    is_global: Annotated[bool, flag("--global", "The entries apply in every project.")] = False,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Bring in memory from another tool, a Markdown file or an export. The source is never changed.

    Example: memory-skill import CLAUDE.md --dry-run
    """
    memory = console.open_memory(path)
    if source is None:
        found = memory.importable()
        console.emit(as_json, {"sources": found}, _source_lines(found))
        return
    with console.progress_bar("Importing") as progress:
        done = memory.import_from(
            source, scope=scope, is_global=is_global, dry_run=dry_run, progress=progress
        )
    console.emit(as_json, done, _import_lines(done))


def export(
    out: Annotated[
        Path | None, option("--out", "FILE", "Write to this file, not to standard output.")
    ] = None,
    scope: Scope = "both",
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Write every entry as JSON Lines, which `import` reads back.

    Example: memory-skill export --out memory.jsonl
    """
    memory = console.open_memory(path)
    if out:
        count = memory.export_to(out, scope=scope)
        summary = f"Exported {plural(count, 'entry', 'entries')} to {out}."
        console.emit(as_json, {"file": out, "exported": count}, [summary])
    elif as_json:
        console.emit(as_json, {"entries": [json.loads(line) for line in memory.export(scope=scope)]}, [])
    else:
        count = memory.export_to(sys.stdout, scope=scope)  # never wrapped, even at a terminal
        console.emit(as_json, None, [])
        if not count:
            print("There are no entries to export.", file=sys.stderr)


def _source_lines(sources: "list[ImportSource]") -> Iterator[str]:
    for source in sources:
        counts = f"{source.format}, {plural(source.entries, 'entry', 'entries')}, {source.new:,} new"
        yield f"{console.short(source.path)}: {source.problem or counts}"
    if any(source.new for source in sources):
        yield "Preview one with `memory-skill import PATH --dry-run`."
    elif not sources:
        yield "Found no other memory for this project. Name a file or folder: `memory-skill import PATH`."


def _import_lines(done: "Imported") -> Iterator[str]:
    dry = done.status == "dry-run"
    for line in map(entry_line, done.entries if dry else ()):
        yield line if len(line) <= _PREVIEW_CHARACTERS else f"{line[:_PREVIEW_CHARACTERS]}…"
    dead = sum(not entry.live for entry in done.entries)
    history = f", {dead:,} of them closed or superseded" if dead else ""
    added = plural(done.added, "entry", "entries")
    verb = "Would import" if dry else "Imported"
    yield f"{verb} {added} from {console.short(done.source)} ({done.format}){history}."
    if done.superseded:
        yield f"Changed or closed in the source, so no longer live: {', '.join(done.superseded)}."
    if done.status == "spooled":
        yield "The store cannot be written from here, so they are spooled and not durable yet."
    routine: dict[str, list[str]] = {}
    for skip in done.skipped:
        if skip.code in _ROUTINE:
            reason = "already stored" if skip.code == "duplicate" else skip.reason
            routine.setdefault(reason, []).append(skip.where)
        else:
            yield f"{'Masked' if 'is masked' in skip.reason else 'Skipped'} {skip.where}: {skip.reason}"
    for reason, places in routine.items():
        more = ", …" if len(places) > _PLACES_SHOWN else ""
        yield f"Skipped {len(places):,}: {reason} ({', '.join(places[:_PLACES_SHOWN])}{more})"
