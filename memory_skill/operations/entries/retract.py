"""Retract: record that an entry was wrong. It leaves recall and the master, and stays in the history."""

from memory_skill.errors import UsageError
from memory_skill.model import FORGOTTEN, RETRACTED, Entry
from memory_skill.results.entries import Retracted
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.batch import Batch
from memory_skill.write.commit import commit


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
    return batch.close_with_copy(entry, RETRACTED, reason)
