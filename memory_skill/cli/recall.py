"""The `recall` command."""

import sys
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from memory_skill.cli import console, options
from memory_skill.cli.options import argument, flag, option
from memory_skill.errors import UsageError
from memory_skill.output.data import to_json
from memory_skill.output.lines import entry_line, plural, size
from memory_skill.output.passages import RECALL_BYTES, fitted_lines
from memory_skill.output.safe import safe_text

if TYPE_CHECKING:
    from memory_skill.results.recall import Results

_LAST_LINE_BYTES = 80


def recall(
    query: Annotated[
        list[str] | None, argument("QUERY", "A question or some words, or - to read standard input.")
    ] = None,
    k: Annotated[int, option("-k --limit", "N", "How many hits at most (default 5).")] = 5,
    scope: options.Scope = "both",
    budget: options.Budget = None,
    explain: Annotated[bool, flag("--explain", "Show why each hit ranked.")] = False,
    backend: Annotated[
        str | None, option("--backend", "NAME", "auto, lexical or semantic (which may download a model).")
    ] = None,
    chats: Annotated[bool, flag("--chats", "Search this project's past chats too.")] = False,
    prompt: Annotated[str | None, option("--prompt", "TEXT", "The same as QUERY.")] = None,
    format: Annotated[
        Literal["text", "json"], option("--format", "FORMAT", "text, or json with gptme's `hits` as well.")
    ] = "text",
    section: options.Section = None,
    entity: options.Entity = None,
    context: options.Context = None,
    kind: options.Kind = None,
    topic: options.Topic = None,
    author: options.Author = None,
    agent: options.Agent = None,
    branch: options.Branch = None,
    since: options.Since = None,
    until: options.Until = None,
    pinned: options.Pinned = False,
    here: options.Here = False,
    all: options.All = False,
    path: options.Folder = None,
    as_json: options.Json = False,
) -> None:
    """Search memory, best hit first.

    For a prompt hook of your own: memory-skill recall --prompt - --format hook-json

    Example: memory-skill recall "why do the e2e tests hang?"
    """
    filters, as_json = options.filters(locals()), as_json or format == "json"
    if (prompt is None) == (not query):
        raise UsageError('Say what to search for, once: memory-skill recall "why do the tests hang?"')
    memory, text = console.open_memory(path), console.read_text(prompt or " ".join(query or ()), trim=True)
    with console.progress_bar("Indexing") as progress:
        results = memory.recall(
            text,
            k,
            scope=scope,
            budget=budget,
            explain=explain,
            backend=backend,
            progress=progress,
            chats=chats,
            **filters,
        )
    lines = [] if as_json else _lines(results, k, text, budget, console.known_secrets())
    console.emit(as_json, to_json(results) | (_for_gptme(results) if format == "json" else {}), lines)
    if not as_json:
        _note_fallback(results, explain)


def _for_gptme(results: "Results") -> dict[str, Any]:
    """Return the hits under the names that `gptme-util memory recall --format json` gives them."""
    hits = [
        {
            "name": hit.entry.topic or hit.entry.id,
            "description": hit.entry.title or hit.entry.text.partition("\n")[0],
            "type": hit.entry.tags.get("type", hit.entry.section),
            "scope": hit.entry.scope,
            "score": round(hit.score, 4),
            "body": hit.entry.text,
        }
        for hit in results
    ]
    return {"hits": hits}


def _note_fallback(results: "Results", explain: bool) -> None:
    """Say why the search was by words only. That the extra is not installed is said only on request."""
    from memory_skill.search.backends import NOT_INSTALLED

    if results.fallback and (explain or results.fallback != NOT_INSTALLED):
        print(safe_text(f"Searched by words only. {results.fallback}", frozenset()), file=sys.stderr)


def _chat_lines(results: "Results") -> list[str]:
    from memory_skill.output.chats import fenced, hit_lines

    return list(fenced(hit_lines(results.chats or ())))


def _lines(
    results: "Results", k: int, query: str, budget: int | None, known: Collection[str]
) -> Iterator[str]:
    """Yield the hits as text. Unless a budget has chosen among them, long ones are cut to a passage."""
    entries = [hit.entry for hit in results]
    passages = _chat_lines(results) if results.chats else []
    if budget is None:
        room = RECALL_BYTES - _LAST_LINE_BYTES - sum(size(line) + 1 for line in passages)
        lines = fitted_lines(entries, query, room, known, credited=False)
    else:
        lines = list(map(entry_line, entries))
    for hit, line in zip(results, lines, strict=False):
        yield line
        if hit.why:
            yield f"  score {hit.score:.2f}: {'; '.join(hit.why)}"
    if left_out := results.left_out + len(results) - len(lines):
        yield f"({plural(len(lines), 'hit')}, {results.backend}; {left_out} more past the budget)"
    elif len(results) == k:
        yield f"(the best {k}, {results.backend}; -k {2 * k} for more)"
    elif results:
        yield f"({plural(len(results), 'hit')}, {results.backend})"
    elif not passages:
        yield f"Nothing found ({results.backend}). Try other words, or `memory-skill list`."
    yield from passages
