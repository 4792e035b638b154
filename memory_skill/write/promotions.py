"""Finishing promotions. The personal entry is kept, as superseded, until git has the project's copy.

Then it becomes a tombstone. If the copy vanishes first, as by `git clean`, the personal entry is live again,
unless the person has corrected the copy meanwhile.
"""

import os

from memory_skill.index import tombstones
from memory_skill.markdown.ids import base_id
from memory_skill.markdown.merge import tombstone
from memory_skill.model import FORGOTTEN, LIVE, PROJECT, PROMOTED_TO, USER, Entry
from memory_skill.store import traces
from memory_skill.store.store import ARCHIVE
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.folding import fold_and_refresh
from memory_skill.write.lineage import PROMOTED_IN, unpromoted


def due(workspace: Workspace) -> dict[str, Entry]:
    """Return, by id, what each kept entry should now become. Those that must still wait are left out."""
    kept = tombstones.being_promoted(workspace.index(workspace.user)) if workspace.project else []
    if kept:  # another process may have promoted one since the project was read
        workspace.index(workspace.store(PROJECT)).refresh()
    return {entry.id: outcome for entry in kept if (outcome := _outcome(workspace, entry))}


def finish(workspace: Workspace, outcomes: dict[str, Entry]) -> None:
    """Write what `due` returned. The caller holds the user scope's lock."""

    def move(entry: Entry) -> tuple[Entry, str] | None:
        if entry.id not in outcomes or entry.status == FORGOTTEN:
            return None
        return (new := outcomes[entry.id]), f"{new.section}.md" if new.live else ARCHIVE

    fold_and_refresh(workspace, workspace.user, {*map(base_id, outcomes)}, move=move)


def _outcome(workspace: Workspace, entry: Entry) -> Entry | None:
    project, id = workspace.store(PROJECT), entry.meta[PROMOTED_TO]
    copy = workspace.view(PROJECT).get(id)
    folder = entry.meta.get(PROMOTED_IN, "")
    if copy is None and folder != str(project.folder) and os.path.isdir(os.path.dirname(folder)):
        return None  # it went to another project or checkout, which is still there
    if (copy and copy.status == FORGOTTEN) or is_committed(workspace, id):
        return tombstone(entry, workspace.today, **{PROMOTED_TO: id})
    if copy or (folder != str(project.folder) and not _is_of_this_project(workspace, entry)):
        return None
    entry = entry._replace(meta=unpromoted(entry), rev=entry.rev + 1)
    if corrections := workspace.view(USER).replacements(Entry("", id=id, scope=PROJECT)):
        return entry._replace(reason=f"by {corrections[-1].id}")
    return entry._replace(status=LIVE, reason=None)


def is_committed(workspace: Workspace, id: str) -> bool:
    """Tell whether a commit on some branch has the project's entry. A stash does not count."""
    return traces.in_history(workspace.store(PROJECT), [Entry("", id=id)], among=("--branches", "--remotes"))


def _is_of_this_project(workspace: Workspace, entry: Entry) -> bool:
    return bool(workspace.identity and set(workspace.identity.matches) & set(entry.project_keys))
