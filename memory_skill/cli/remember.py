"""The `remember` command."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, argument, flag, joined, option
from memory_skill.model import CHECKPOINT, PREFERENCE, WriteScope
from memory_skill.output.lines import entry_line

if TYPE_CHECKING:
    from memory_skill.results.entries import Saved

_TAGS, _ORIGIN = "Tags", "Where it comes from"
_SECTIONS = "experiences (the default), world_knowledge, beliefs, reflections or entity_summaries."
Names = list[str] | None


def remember(
    text: Annotated[str, argument("TEXT", "What to remember, or - to read it from standard input.")],
    section: Annotated[str | None, option("--section", "NAME", _SECTIONS)] = None,
    scope: Annotated[
        WriteScope, option("--scope", "SCOPE", "user (the default), or project to share it.")
    ] = "user",
    supersedes: Annotated[
        Names, option("--supersedes", "ID,ID", "The entries that this one replaces.")
    ] = None,
    title: Annotated[str | None, option("--title", "TEXT", "Its line in the contents list.")] = None,
    when: Annotated[
        Names, option("--when", "CUE", "A situation that should bring it back. Repeatable.")
    ] = None,
    before: Annotated[
        Names, option("--before", "COMMAND", "Show it before a command that starts so. Repeatable.")
    ] = None,
    expires: Annotated[str | None, option("--expires", "DATE", "The last day on which it holds.")] = None,
    pin: Annotated[bool, flag("--pin", "A standing rule: every session starts with it.")] = False,
    is_global: Annotated[bool, flag("--global", "It applies in every project.")] = False,
    entities: Annotated[
        Names, option("--entities --entity", "A,B", "What it is about. Suggested if left out.", _TAGS)
    ] = None,
    context: Annotated[
        str | None, option("--context", "NAME", "debug, testing, preference...: see `tags`.", _TAGS)
    ] = None,
    outcome: Annotated[
        str | None, option("--outcome", "NAME", "success, failure, mixed or unknown.", _TAGS)
    ] = None,
    topic: Annotated[str | None, option("--topic", "NAME", "A subject that groups entries.", _TAGS)] = None,
    kind: Annotated[
        str | None, option("--kind", "KIND", "Open work: todo, risk, thread or checkpoint.", _TAGS)
    ] = None,
    files: Annotated[
        Names, option("--files", "A,B", "The paths, globs or path:10-24 that it is about.", _TAGS)
    ] = None,
    causes: Annotated[Names, option("--causes", "A,B", "Entities that this causes.", _TAGS)] = None,
    caused_by: Annotated[Names, option("--caused-by", "A,B", "Entities that cause this.", _TAGS)] = None,
    enables: Annotated[Names, option("--enables", "A,B", "Entities that this enables.", _TAGS)] = None,
    prevents: Annotated[Names, option("--prevents", "A,B", "Entities that this prevents.", _TAGS)] = None,
    confidence: Annotated[str | None, option("--confidence", "X", "From 0 to 1.", _ORIGIN)] = None,
    sources: Annotated[int | None, option("--sources", "N", "How many sources agree.", _ORIGIN)] = None,
    evidence: Annotated[Names, option("--evidence", "A,B", "A CI run, commit or ticket.", _ORIGIN)] = None,
    derived_from: Annotated[
        Names, option("--from", "ID,ID", "The entries that it rests on.", _ORIGIN)
    ] = None,
    date: Annotated[str | None, option("--date", "DATE", "When it happened, if not today.", _ORIGIN)] = None,
    agent: Annotated[str | None, option("--agent", "NAME", "The agent that learned it.", _ORIGIN)] = None,
    session: Annotated[
        str | None, option("--session", "ID", "The session that it was learned in.", _ORIGIN)
    ] = None,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Store a lesson, a fact or a belief.

    Example: memory-skill remember "The e2e tests hang unless redis is running."
    """
    saved = console.open_memory(path).remember(
        console.read_text(text),
        section=section,
        scope=scope,
        entities=joined(entities),
        context=context,
        outcome=outcome,
        evidence=joined(evidence),
        causes=joined(causes),
        caused_by=joined(caused_by),
        enables=joined(enables),
        prevents=joined(prevents),
        confidence=confidence,
        sources=sources,
        date=date,
        files=joined(files),
        kind=kind,
        topic=topic,
        title=title,
        when=when,
        before=before,
        expires=expires,
        pin=pin or None,
        is_global=is_global,
        supersedes=joined(supersedes),
        derived_from=joined(derived_from),
        agent=agent,
        session=session,
    )
    lines = list(saved_lines(saved))
    if saved.entry.is_global and not (is_global or supersedes) and saved.entry.context != PREFERENCE:
        lines += (
            ["It applies in every project, since this folder is none."] if saved.status == "added" else []
        )
    console.emit(as_json, saved, lines)


def saved_lines(saved: "Saved") -> Iterator[str]:
    entry = saved.entry
    yield f"{saved.status}: {entry_line(entry)}"
    if saved.status == "spooled":
        yield "Not durable yet: the store cannot be written from here. The next process that can saves it."
    if entry.entities and saved.status != "duplicate":
        yield f"  entities: {', '.join(entry.entities)}"
    if entry.files and saved.status != "duplicate":
        yield f"  files: {', '.join(entry.files)}"
    if entry.supersedes:
        yield f"  supersedes: {', '.join(entry.supersedes)}"
    if entry.kind == CHECKPOINT and saved.related:
        yield "Other sessions' checkpoints stay. Close one that is finished with `memory-skill todo-done ID`:"
        yield from (f"  {entry_line(other)}" for other in saved.related)
    elif saved.related:
        yield "Related. If the new entry replaces one, remember it again with --supersedes ID:"
        yield from (f"  {entry_line(other)}" for other in saved.related)
    if saved.reflect_due:
        yield reflect_due_line(saved.reflect_due)


def reflect_due_line(reasons: Sequence[str]) -> str:
    return f"Reflect is due: {'; '.join(reasons)}. `memory-skill reflect` starts it."
