"""The record that ends a backfill. An agent's account of its work is accepted only if it is true."""

import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from memory_skill.errors import ConflictError, UsageError
from memory_skill.operations.chats import progress, state
from memory_skill.operations.chats.catalogue import SHORTEST_PREFIX
from memory_skill.operations.chats.pending import pending
from memory_skill.operations.chats.state import NOTE, RUNNING
from memory_skill.results.chats import BackfillOutcome, BackfillRun
from memory_skill.workspace.workspace import Workspace

LAST_RUN = "last-run"
_SHAPE = 'A run record is like {"chats": [{"session": "CHAT", "added": 2}]}, with each chat once.'


def finish(workspace: Workspace, record: Any) -> BackfillRun:
    """Check the record against the plans applied since the last one, and keep it."""
    applied = {id: so_far for id, so_far in progress.every(workspace) if so_far.plans}
    claimed = _read(record, applied)
    if faults := list(_faults(claimed, applied)):
        raise ConflictError(
            f"The record was not kept. {' '.join(faults)} Finish the work, or correct the record."
        )
    run = BackfillRun(len(claimed), sum(claimed.values()), bool(pending(workspace, 1, ()).chats))
    state.save(workspace, LAST_RUN, {"time": time.time(), **run._asdict()})
    for id, so_far in applied.items():
        progress.save(workspace, id, so_far._replace(plans=0, added=0))
    return run


def _read(record: Any, ids: Collection[str]) -> dict[str, int]:
    """Return the count that a record claims for each chat. Any other key is refused: nothing checks it."""
    if not isinstance(record, Mapping) or set(record) != {"chats"} or not isinstance(record["chats"], list):
        raise UsageError(_SHAPE)
    claimed = {}
    for row in record["chats"]:
        match row:
            case {"session": str(id), "added": int(added), **others} if not others:
                claimed[_whole(id, ids)] = added
            case _:
                raise UsageError(_SHAPE)
    if len(claimed) < len(record["chats"]):
        raise UsageError(_SHAPE)
    return claimed


def _whole(start: str, ids: Collection[str]) -> str:
    """Return the whole id of a chat that a record names as its plan did, by the start."""
    found = [id for id in ids if id.startswith(start)]
    return found[0] if len(found) == 1 and len(start) >= SHORTEST_PREFIX else start


def _faults(claimed: Mapping[str, int], applied: Mapping[str, progress.Progress]) -> Iterator[str]:
    for id, added in claimed.items():
        if id not in applied:
            yield f"No plan was applied for a chat with the id {id!r} since the last record."
        elif added != applied[id].added:
            yield f"The plans for {id} added {applied[id].added}, not {added}."
    for id, so_far in applied.items():
        if so_far.shown and id not in claimed:  # a live session's own plans are no part of a backfill
            yield f"Chat {id} is missing: it was mined, and its plans added {so_far.added}."


# A run that has said nothing this long after its time limit was killed, or the machine was shut down.
SILENCE_SECONDS = 60


def last_outcome(workspace: Workspace) -> BackfillOutcome | None:
    """Return how the latest background run went, in whichever project; None if there has been none."""
    match state.load(workspace, NOTE):
        case {"started": float(started), "deadline": float(deadline), "status": str(status), **note}:
            message = str(note.get("message", ""))
            if status == RUNNING and time.time() > deadline + SILENCE_SECONDS:
                status, message = "interrupted", "It never reported back. Unmined chats stay pending."
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(started))
            return BackfillOutcome(status, when, str(note.get("project", "")), message)
    return None
