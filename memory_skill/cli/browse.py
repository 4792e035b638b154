"""The `show` and `list` commands."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from memory_skill.cli import console, options
from memory_skill.cli.options import argument, flag, option
from memory_skill.errors import NotFoundError, UsageError
from memory_skill.gate.secrets import mask
from memory_skill.model import PROMOTED_TO
from memory_skill.operations.delivery.contents import contents_line
from memory_skill.operations.read.explain import explanation_lines
from memory_skill.output.lines import entry_head, entry_line, plural
from memory_skill.results.reading import Detail, Digest

_EMPTY = 'No memories yet. Add one: memory-skill remember "what you learned"'
_LISTED = (
    "entities",
    "topic",
    "evidence",
    "causes",
    "caused_by",
    "enables",
    "prevents",
    "files",
    "derived_from",
)
_ORIGIN = ("sources", "updated", "author", "agent", "branch", "project", "reason")


def show(
    names: Annotated[
        list[str] | None, argument("[ID | ENTITY | TOPIC]", "One or several. Leave it out for the digest.")
    ] = None,
    last: Annotated[int, option("--last", "N", "Recent experiences in the digest (default 10).")] = 10,
    days: Annotated[int | None, option("--days", "N", "Only experiences of the last N days.")] = None,
    budget: Annotated[int, option("--budget", "TOKENS", "How much to show at most (default 2000).")] = 2000,
    scope: options.Scope = "both",
    path: options.Folder = None,
    as_json: options.Json = False,
) -> None:
    """Show entries with their history, all about an entity or topic, or the digest.

    Example: memory-skill show redis
    """
    memory = console.open_memory(path)
    if not names:
        digest = memory.digest(scope=scope, last=last, days=days, budget=budget)
        return console.emit(as_json, digest, _lines(digest))
    if len(names) == 1:
        one = memory.show(names[0], scope=scope, budget=budget)
        return console.emit(as_json, one, _lines(one))
    shown, missing = [], {}
    for name in dict.fromkeys(names):
        try:
            shown.append(memory.show(name, scope=scope, budget=budget))
        except (NotFoundError, UsageError) as error:  # one slip should not cost the others
            missing[name] = error
    if not shown:
        raise next(iter(missing.values()))
    blocks = [*map(_lines, shown), *([str(error)] for error in missing.values())]
    lines = [line for block in blocks for line in ("", *block)][1:]
    return console.emit(as_json, {"shown": shown, "missing": list(missing)}, lines, 1 if missing else 0)


def list_entries(
    limit: Annotated[int | None, option("--limit -n", "N", "The newest N only.")] = None,
    titles: Annotated[bool, flag("--titles", "The contents list: this project's ids and titles.")] = False,
    scope: options.Scope = "both",
    section: options.Section = None,
    entity: options.Entity = None,
    context: options.Context = None,
    kind: options.Kind = None,
    topic: options.Topic = None,
    author: options.Author = None,
    agent: options.Agent = None,
    branch: options.Branch = None,
    state: options.State = None,
    since: options.Since = None,
    until: options.Until = None,
    pinned: options.Pinned = False,
    here: options.Here = False,
    all: options.All = False,
    path: options.Folder = None,
    as_json: options.Json = False,
) -> None:
    """List entries, newest first.

    Example: memory-skill list --section beliefs --since 2026-01-01
    """
    filters = options.filters(locals())
    empty = "No entry passes these filters." if any(filters.values()) or scope != "both" else _EMPTY
    entries = console.open_memory(path).list(scope=scope, limit=limit, **filters | {"here": here or titles})
    line = partial(contents_line, known=console.known_secrets()) if titles else entry_line
    console.emit(as_json, {"entries": entries}, map(line, entries) if entries else [empty])


def _lines(shown: Detail | Digest) -> Iterator[str]:
    return _detail_lines(shown) if isinstance(shown, Detail) else _digest_lines(shown)


def _digest_lines(digest: Digest) -> Iterator[str]:
    heading = None
    for entry in digest.entries:
        title = "Open work" if digest.subject and entry.kind else entry.section.replace("_", " ").capitalize()
        if title != heading:
            yield from ([""] if heading else [])
            yield f"## {(heading := title)}"
        yield entry_line(entry)
    if digest.left_out:
        how = f"`show` {', '.join(digest.more)}" if digest.more else "use `recall` or `list`"
        yield f"({plural(digest.left_out, 'more entry', 'more entries')}: {how})"
    elif not digest.entries:
        yield _EMPTY


def _detail_lines(detail: Detail) -> Iterator[str]:
    entry = detail.entry
    yield entry_head(entry)
    yield from (f"  {line}" for line in mask(entry.text).splitlines())
    yield ""
    fields = {name: ", ".join(v) if isinstance(v := getattr(entry, name), tuple) else v for name in _LISTED}
    fields |= {**entry.tags, **{name: getattr(entry, name) for name in _ORIGIN}}
    yield from (f"{name.replace('_', ' ')}: {value}" for name, value in fields.items() if value)
    if detail.explanation:
        yield from explanation_lines(detail.explanation)
    if PROMOTED_TO in entry.meta and not detail.replaced_by:
        yield f"promoted to {entry.meta[PROMOTED_TO]}, which is in another project or on another branch"
    if detail.file:
        yield f"file: {console.short(detail.file)}{f':{detail.line}' if detail.line else ''}"
    for title, entries in (("replaces", detail.replaces), ("replaced by", detail.replaced_by)):
        yield from (f"{title}: {entry_line(other)}" for other in entries)
