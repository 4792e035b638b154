"""Promote: share a personal entry with everyone who can clone the project."""

from typing import NamedTuple

from memory_skill.errors import RefusedError
from memory_skill.markdown.ids import new_id
from memory_skill.model import FORGOTTEN, PROJECT, PROMOTED_TO, USER, Entry
from memory_skill.operations.batch import ADDED, DUPLICATE, Batch
from memory_skill.operations.commit import commit
from memory_skill.operations.sharing import objection, shareable
from memory_skill.operations.workspace import Workspace, warn
from memory_skill.search.view import SPOOLED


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
    if not force and (why := objection(batch, entry)):
        raise RefusedError(f"{entry.id} {why}, so it was not shared. Pass --force to promote it anyway.")

    copy = shareable(batch, entry)
    replaced = (summary.id for summary in batch.old_summaries(copy) if summary.id != copy.id)
    copy = copy._replace(supersedes=(*copy.supersedes, *replaced))
    if (earlier := batch.get(copy.id)) and not earlier.live:
        copy = copy._replace(id=new_id(copy.text))
    added = batch.add(copy, stamp=False)
    if entry.scope == USER and not keep:
        batch.forget(entry, **{PROMOTED_TO: added.entry.id})
    return Promoted("promoted" if added.status == ADDED else DUPLICATE, added.entry, keep)
