"""Retract: record that an entry was wrong. It leaves recall and the master, and stays in the history."""

from memory_skill.errors import UsageError, warn
from memory_skill.model import FORGOTTEN, RETRACTED, USER, Entry
from memory_skill.results.entries import Retracted
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.batch import Batch
from memory_skill.write.commit import commit
from memory_skill.write.lineage import other_copy


def retract(workspace: Workspace, id: str, reason: str) -> Retracted:
    def decide(batch: Batch) -> Retracted:
        entry = retract_entry(batch, batch.find(id), reason)
        return Retracted(RETRACTED if batch.lines else "unchanged", entry)

    done, spooled, _ = commit(workspace, decide)
    return done._replace(status="spooled") if spooled else done


def retract_entry(batch: Batch, entry: Entry, reason: object) -> Entry:
    if not isinstance(reason, str) or not reason.strip():
        raise UsageError("A retraction needs a reason: say why the entry was wrong.")
    if entry.status == FORGOTTEN:
        batch.require_live(entry)
    if entry.status == RETRACTED:
        return entry
    if (copy := other_copy(batch.view, entry)) and batch.current(copy).live:
        if copy.scope == USER:
            batch.close(copy, RETRACTED, reason)
        else:
            warn(f"The project's copy, {copy.id}, is still live. If it is wrong, retract that too.")
    return batch.close(entry, RETRACTED, reason)
