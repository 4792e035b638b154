"""Promote: share a personal entry with everyone who can clone the project."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from memory_skill.errors import RefusedError
from memory_skill.markdown.ids import new_id, promoted_id
from memory_skill.model import FORGOTTEN, PREFERENCE, PROJECT, PROMOTED_TO, USER, Entry
from memory_skill.operations.batch import ADDED, DUPLICATE, Batch
from memory_skill.operations.commit import commit
from memory_skill.operations.reflect.beliefs import shareable_records
from memory_skill.operations.reflect.summaries import has_quotes
from memory_skill.operations.remember import project_path
from memory_skill.operations.workspace import Workspace, warn
from memory_skill.search.view import OTHER_PROJECT, SPOOLED

_SHARED_META = ("anchors",)  # the rest of `meta` may name sessions and personal entries


class Promoted(NamedTuple):
    status: str  # promoted, duplicate (the project had it already) or spooled
    entry: Entry  # the project's
    kept: bool  # whether the user scope still has its copy


def promote(workspace: Workspace, id: str, *, keep: bool, force: bool) -> Promoted:
    workspace.store(PROJECT)
    promoted = commit(workspace, lambda batch: _decide(batch, batch.find(id), keep, force)).result
    entry = workspace.view().get(promoted.entry.id) or promoted.entry
    if promoted.status != DUPLICATE and not keep and not workspace.folds(workspace.store(PROJECT)):
        warn(
            "The entry now exists on this branch only, like code. If the branch may never be merged, "
            "remember it again for yourself; `promote --keep` keeps a copy."
        )
    return promoted._replace(entry=entry, status="spooled" if SPOOLED in entry.marks else promoted.status)


def _decide(batch: Batch, entry: Entry, keep: bool, force: bool) -> Promoted:
    if entry.status == FORGOTTEN and (moved := batch.get(entry.meta.get(PROMOTED_TO, ""))):
        entry = moved
    batch.require_live(entry)
    if entry.scope == PROJECT:
        return Promoted(DUPLICATE, entry, False)
    if not force and (objection := _objection(entry)):
        raise RefusedError(
            f"{entry.id} {objection}, so it was not shared. Pass --force to promote it anyway."
        )

    copy = _shareable(batch, entry)
    if (earlier := batch.get(copy.id)) and not earlier.live:
        copy = copy._replace(id=new_id(copy.text))
    added = batch.add(copy, stamp=False)
    if entry.scope == USER and not keep:
        batch.forget(entry, **{PROMOTED_TO: added.entry.id})
    return Promoted("promoted" if added.status == ADDED else DUPLICATE, added.entry, keep)


def _objection(entry: Entry) -> str | None:
    if entry.context == PREFERENCE:
        return "is a personal preference"
    if has_quotes(entry):
        return "quotes your other entries"
    if OTHER_PROJECT in entry.marks:
        return f"was learned in another project ({entry.project})"
    home = str(Path.home())
    if len(home) > 1 and re.search(rf"(?<![\w/]){re.escape(home)}(?!\w)", entry.text):
        return "names a path in your home folder"
    return None


def _shareable(batch: Batch, entry: Entry) -> Entry:
    """The entry without its session, personal paths or user-scope ids."""

    def is_shareable(value: str) -> bool:
        personal = (os.path.isabs(value) and str(Path.home()) in value) or value.startswith("~")
        names_session = bool(entry.session and entry.session in value)
        return not (personal or names_session or ((named := batch.get(value)) and named.scope != PROJECT))

    def shared(values: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            filter(
                is_shareable, (project_path(batch.workspace, v) if os.path.isabs(v) else v for v in values)
            )
        )

    def in_project(ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(id for id in ids if (named := batch.get(id)) and named.scope == PROJECT)

    return entry._replace(
        id=promoted_id(entry),
        scope=PROJECT,
        rev=1,
        session=None,
        branch=None,
        project=None,
        project_keys=(),
        author=entry.author or batch.workspace.author,
        entities=shared(entry.entities),
        evidence=shared(entry.evidence),
        causes=shared(entry.causes),
        caused_by=shared(entry.caused_by),
        enables=shared(entry.enables),
        prevents=shared(entry.prevents),
        files=tuple(path for path in shared(entry.files) if not os.path.isabs(path)),
        tags={key: value for key, value in entry.tags.items() if is_shareable(value)},
        supersedes=in_project(entry.supersedes),
        derived_from=in_project(entry.derived_from),
        meta={key: value for key, value in entry.meta.items() if key in _SHARED_META}
        | shareable_records(entry, batch.get),
    )
