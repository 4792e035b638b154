"""Pin: make an entry a standing rule, which every session and subagent is shown whole."""

from memory_skill.results.entries import UNCHANGED, Pinned
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.batch import Batch
from memory_skill.write.commit import commit


def pin(workspace: Workspace, id: str, *, on: bool) -> Pinned:
    """Pin an entry or unpin it, in its own scope."""

    def decide(batch: Batch) -> Pinned:
        entry = batch.find(id)
        batch.require_live(entry)
        entry = batch.revise(entry, pinned=on)
        return Pinned(("pinned" if on else "unpinned") if batch.lines else UNCHANGED, entry)

    done, spooled, _ = commit(workspace, decide)
    return Pinned("spooled" if spooled else done.status, workspace.view().get(done.entry.id) or done.entry)
