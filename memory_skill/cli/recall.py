"""The `recall` command."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from memory_skill.cli import console, options
from memory_skill.cli.options import argument, flag, option
from memory_skill.output.lines import entry_line, plural

if TYPE_CHECKING:
    from memory_skill.operations.recall import Results


def recall(
    query: Annotated[str, argument("QUERY", "A question or some words, or - to read standard input.")],
    k: Annotated[int, option("-k --limit", "N", "How many hits at most (default 5).")] = 5,
    scope: options.Scope = "both",
    budget: options.Budget = None,
    explain: Annotated[bool, flag("--explain", "Show why each hit ranked.")] = False,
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

    Example: memory-skill recall "why do the e2e tests hang?"
    """
    filters = options.filters(locals())
    results = console.open_memory(path).recall(
        console.read_text(query), k, scope=scope, budget=budget, explain=explain, **filters
    )
    data = {"backend": results.backend, "results": results, "left_out": results.left_out}
    console.emit(as_json, data, _lines(results))


def _lines(results: "Results") -> Iterator[str]:
    for hit in results:
        yield entry_line(hit.entry)
        if hit.why:
            yield f"  score {hit.score:.2f}: {'; '.join(hit.why)}"
    if results.left_out:
        yield f"({plural(len(results), 'hit')}, {results.backend}; {results.left_out} more past the budget)"
    elif results:
        yield f"({plural(len(results), 'hit')}, {results.backend})"
    else:
        yield f"Nothing found ({results.backend}). Try other words, or `memory-skill list`."
