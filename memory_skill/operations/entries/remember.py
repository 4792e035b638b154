"""Remember: store one entry."""

import datetime
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memory_skill.anchors.citation import Citation
from memory_skill.arguments import read_fields, with_named_tags
from memory_skill.errors import UsageError, warn
from memory_skill.gate.screen import screen_values
from memory_skill.index.view import OTHER_PROJECT
from memory_skill.model import (
    BEFORE,
    BUILTIN_CONTEXTS,
    CONTEXTS,
    ENTITY_SUMMARIES,
    PROJECT,
    USER,
    WHEN,
    Entry,
    Filter,
)
from memory_skill.results.entries import Saved
from memory_skill.search import alike
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.batch import ADDED, Added, Batch
from memory_skill.write.commit import commit
from memory_skill.write.due import reflect_due

SPOOLED = "spooled"


def remember(workspace: Workspace, given: Mapping[str, Any], *, scope: str, is_global: bool) -> Saved:
    (added, related), spooled, _ = commit(workspace, lambda batch: _decide(batch, given, scope, is_global))
    view = workspace.view()
    entry = view.get(added.entry.id) or added.entry
    for old in filter(None, map(view.get, entry.supersedes if added.status == ADDED else ())):
        if old.kind and not entry.kind:
            warn(f"This closes the {old.kind} {old.id}. If it is still open, say so with --kind {old.kind}.")
    status = SPOOLED if spooled and added.status == ADDED else added.status
    return Saved(status, entry, related, reflect_due(workspace, scope, [entry]))


def add_entry(
    batch: Batch, given: Mapping[str, Any], scope: str, is_global: bool = False, id: str = ""
) -> Added:
    """Add what a caller describes. A correction inherits the old entry's section, subject, cues and files."""
    fields = given_fields(batch, given)
    if is_global and scope != USER:
        raise UsageError("A global entry lives in the user scope. Leave out --global or --scope.")
    if fields.get("supersedes") and (old := batch.find(fields["supersedes"][0])).live:
        fields = _inherited(batch.workspace, old, scope, is_global) | fields
        is_global = is_global or (scope == USER and old.is_global)
    if fields.get("date", "") > _tomorrow(batch.workspace.today):
        warn(f"{fields['date']} is in the future, so this entry will stay on top of every list until then.")
    if "" < fields.get("expires", "") < batch.workspace.today:
        warn(f"{fields['expires']} has passed, so this entry is stored as expired.")
    fields = with_named_tags(fields, {})
    draft = Entry(fields.pop("text", ""), id=id, scope=scope, **fields)
    return batch.add(draft, is_global=is_global, suggest="entities" not in fields)


def given_fields(batch: Batch, given: Mapping[str, Any]) -> dict[str, Any]:
    """A caller's fields, screened and checked, with paths and ids as they are stored."""
    screen_values(given, batch.workspace.known_secrets)
    fields = read_fields(given)
    _check_context(batch, fields.get("context"))
    if "files" in fields:
        fields["files"] = tuple(project_path(batch.workspace, path) for path in fields["files"])
    if "derived_from" in fields:
        fields["derived_from"] = tuple(batch.find(id).id for id in fields["derived_from"])
    return fields


def _inherited(workspace: Workspace, old: Entry, scope: str, is_global: bool) -> dict[str, Any]:
    if scope == PROJECT and old.scope != PROJECT:  # its tags may be personal
        subject = {"entities": old.entities[:1]} if old.section == ENTITY_SUMMARIES else {}
        return {"section": old.section, **subject}
    fields = {name: getattr(old, name) for name in ("section", "entities", "context", "topic", "pinned")}
    fields |= {name: old.tags[name] for name in (WHEN, BEFORE) if name in old.tags}
    if OTHER_PROJECT in old.marks:
        return fields if is_global else fields | {"project": old.project, "project_keys": old.project_keys}
    if not old.files:
        return fields
    from memory_skill.anchors.citation import Citation

    # Cited lines may have moved since they were numbered, so the correction watches their whole file.
    cited = dict.fromkeys(map(Citation.parse, old.files))
    there = (each for each in cited if os.path.exists(workspace.root / each.base))
    return fields | {"files": tuple(each.path for each in there if not os.path.isabs(each.path))}


def _tomorrow(today: str) -> str:
    """Someone in another time zone may be a day ahead."""
    return (datetime.date.fromisoformat(today) + datetime.timedelta(days=1)).isoformat()


def _check_context(batch: Batch, name: str | None) -> None:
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
    if "\0" in path:
        raise UsageError("A path cannot hold a NUL character.")
    if os.path.isabs(path):
        inside = Path(os.path.realpath(path))
    elif workspace.start != workspace.root and os.path.exists(workspace.start / Citation.parse(path).base):
        inside = Path(os.path.normpath(workspace.start / path))
    else:
        return path.removeprefix("./")
    return inside.relative_to(workspace.root).as_posix() if inside.is_relative_to(workspace.root) else path


def _decide(batch: Batch, given: Mapping[str, Any], scope: str, is_global: bool) -> tuple[Added, list[Entry]]:
    added = add_entry(batch, given, scope, is_global)
    near = alike.related(batch.view, added.entry) if added.status == ADDED else []
    return added, [entry for entry in near if batch.current(entry).live]
