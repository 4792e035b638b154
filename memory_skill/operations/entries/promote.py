"""Promote: share a personal entry with everyone who can clone the project."""

import os
import re
from pathlib import Path

from memory_skill.beliefs.records import shareable_records
from memory_skill.errors import RefusedError, warn
from memory_skill.index.view import OTHER_PROJECT, SPOOLED
from memory_skill.markdown.ids import new_id, promoted_id
from memory_skill.model import CHECKPOINT, PREFERENCE, PROJECT, PROMOTED_TO, SUPERSEDED, USER, Entry
from memory_skill.operations.entries.remember import project_path
from memory_skill.results.entries import Promoted
from memory_skill.workspace.workspace import Workspace
from memory_skill.write import promotions
from memory_skill.write.batch import ADDED, DUPLICATE, Batch
from memory_skill.write.commit import commit
from memory_skill.write.lineage import PROMOTED_IN, corrected_in_project

_SHARED_META = ("anchors",)  # the rest of `meta` may name sessions and personal entries
_LISTS = ("entities", "evidence", "causes", "caused_by", "enables", "prevents")
_SHORTEST_SESSION = 8  # a label such as "1" would be found in any text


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
    if not entry.live and (moved := batch.get(entry.meta.get(PROMOTED_TO, ""))):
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
        _give_up(batch, entry, added.entry)
    return Promoted("promoted" if added.status == ADDED else DUPLICATE, added.entry, keep)


def _give_up(batch: Batch, entry: Entry, copy: Entry) -> None:
    """End the personal entry. Its text stays for as long as `git clean` or a reset could take the copy."""
    workspace = batch.workspace
    if workspace.repository is None or promotions.is_committed(workspace, copy.id):
        batch.forget(entry, **{PROMOTED_TO: copy.id})
    else:
        meta = {
            **entry.meta,
            PROMOTED_TO: copy.id,
            PROMOTED_IN: str(workspace.store(PROJECT).folder),
        }
        batch.revise(entry, status=SUPERSEDED, reason=f"by {copy.id}", meta=meta)


def objection(batch: Batch, entry: Entry) -> str | None:
    """Say why the entry as a whole looks personal. A text is never edited, so the person has to decide."""
    if entry.context == PREFERENCE:
        return "is a personal preference"
    if entry.quotes_others:
        return "quotes your other entries"
    if OTHER_PROJECT in entry.marks:
        return f"was learned in another project ({entry.project})"
    return _personal(batch, entry, entry.text)


def shareable(batch: Batch, entry: Entry) -> Entry:
    """Return the project's copy of an entry, without its personal tags."""

    def is_shareable(value: str) -> bool:
        return not (value.startswith("~") or value == entry.session or _personal(batch, entry, value))

    def shared(values: tuple[str, ...]) -> tuple[str, ...]:
        relative = (project_path(batch.workspace, v) if os.path.isabs(v) else v for v in values)
        return tuple(filter(is_shareable, relative))

    copy = entry._replace(**{name: shared(getattr(entry, name)) for name in _LISTS})  # type: ignore[arg-type]
    meta = {key: value for key, value in entry.meta.items() if key in _SHARED_META}
    return copy._replace(
        id=promoted_id(entry),
        scope=PROJECT,
        rev=1,
        session=None,
        branch=entry.branch if entry.kind == CHECKPOINT else None,  # which ends with its branch
        project=None,
        project_keys=(),
        author=entry.author or batch.workspace.author,
        files=tuple(path for path in shared(entry.files) if not os.path.isabs(path)),
        topic=entry.topic if entry.topic and is_shareable(entry.topic) else None,
        tags={key: value for key, value in entry.tags.items() if is_shareable(value)},
        supersedes=tuple(old.id for old in corrected_in_project(batch.view, entry)),
        derived_from=tuple(id for id in entry.derived_from if (e := batch.get(id)) and e.scope == PROJECT),
        meta=meta | shareable_records(entry, batch.get),
    )


def _personal(batch: Batch, entry: Entry, text: str) -> str | None:
    home = str(Path.home())
    if len(home) > 1 and re.search(rf"(?<!\w){re.escape(home)}(?![\w-])", text):
        return "names a path in your home folder"
    if entry.session and len(entry.session) >= _SHORTEST_SESSION and entry.session in text:
        return "names your session"
    named = map(batch.get, re.findall(r"\b[0-9a-z]{10}\b", text))
    return "names another of your entries" if any(other and other.scope == USER for other in named) else None
