"""Remember: store one entry."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory_skill.errors import UsageError
from memory_skill.gate.screen import screen_values
from memory_skill.model import BUILTIN_CONTEXTS, CONTEXTS, ENTITY_SUMMARIES, PROJECT, USER, Entry, Filter
from memory_skill.operations import entities
from memory_skill.operations.batch import ADDED, Added, Batch
from memory_skill.operations.commit import commit
from memory_skill.operations.drafts import read_fields
from memory_skill.operations.reflect.due import reflect_due
from memory_skill.operations.workspace import Workspace, warn
from memory_skill.search import twins

SPOOLED = "spooled"


class Saved(NamedTuple):
    status: str  # added, duplicate or spooled
    entry: Entry
    related: list[Entry]  # near-twins, which the new entry may be meant to supersede
    reflect_due: list[str]


def remember(workspace: Workspace, given: Mapping[str, Any], *, scope: str, everywhere: bool) -> Saved:
    (added, related), spooled, _ = commit(workspace, lambda batch: _decide(batch, given, scope, everywhere))
    view = workspace.view()
    if scope == USER and any((old := view.get(id)) and old.scope == PROJECT for id in added.entry.supersedes):
        warn("The project's entry is hidden for you alone. To correct it for everyone, promote the new one.")
    status = SPOOLED if spooled and added.status == ADDED else added.status
    return Saved(
        status, view.get(added.entry.id) or added.entry, related, reflect_due(workspace, scope, [added.entry])
    )


def add_entry(batch: Batch, given: Mapping[str, Any], scope: str, everywhere: bool = False) -> Added:
    """Add what a caller describes. A correction inherits the section and subject of what it replaces."""
    screen_values(given, batch.workspace.known_secrets)
    fields = read_fields(given)
    if everywhere and scope != USER:
        raise UsageError("A global entry lives in the user scope. Leave out --global or --scope.")
    if fields.get("supersedes"):
        old = batch.find(fields["supersedes"][0])
        inherited = ("section", "entities", "context", "topic", "pinned") if old.text else ()
        fields = {name: getattr(old, name) for name in inherited} | fields
        everywhere = everywhere or (scope == USER and old.is_global and bool(old.text))
    if given.get("context"):
        check_context(batch, fields["context"])
    draft = Entry(fields.pop("text", ""), scope=scope, **fields)
    if not draft.entities and "entities" not in fields and draft.section != ENTITY_SUMMARIES:
        draft = draft._replace(entities=entities.suggest(batch.view, draft.text))
    draft = draft._replace(
        files=tuple(project_path(batch.workspace, path) for path in draft.files),
        derived_from=tuple(batch.find(id).id for id in draft.derived_from),
    )
    return batch.add(draft, everywhere=everywhere)


def check_context(batch: Batch, name: str | None) -> None:
    if name is None or name in BUILTIN_CONTEXTS:
        return
    known = (*batch.view.entries(Filter((CONTEXTS,))), *batch.lines.values())
    defined = dict.fromkeys([*BUILTIN_CONTEXTS, *(entry.context for entry in known if entry.context)])
    if name not in defined and not batch.view.entries(Filter(context=name), 1):
        raise UsageError(
            f"There is no context {name!r}. Use one of {', '.join(defined)}; "
            f'or define it: memory-skill tags --define {name} "what it covers".'
        )


def project_path(workspace: Workspace, path: str) -> str:
    """A cited path as every clone spells it: from the project root, with forward slashes."""
    if os.path.isabs(path):
        inside = Path(os.path.realpath(path))
    elif workspace.start != workspace.root and os.path.exists(workspace.start / path.partition(":")[0]):
        inside = Path(os.path.normpath(workspace.start / path))
    else:
        return path.removeprefix("./")
    return inside.relative_to(workspace.root).as_posix() if inside.is_relative_to(workspace.root) else path


def _decide(
    batch: Batch, given: Mapping[str, Any], scope: str, everywhere: bool
) -> tuple[Added, list[Entry]]:
    added = add_entry(batch, given, scope, everywhere)
    near = twins.related(batch.view, added.entry) if added.status == ADDED else []
    return added, [entry for entry in near if batch.current(entry).live]
