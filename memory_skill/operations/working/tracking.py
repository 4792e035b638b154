"""Working state: decisions, todos, risks, facts, checkpoints and notes. Each is an ordinary entry."""

import contextlib
from collections.abc import Mapping
from typing import Any

from memory_skill.arguments import read_fields
from memory_skill.errors import UsageError
from memory_skill.model import BELIEFS, CHECKPOINT, EXPERIENCES, SUPERSEDED, WORLD_KNOWLEDGE, Entry, Filter
from memory_skill.operations.activity import activity
from memory_skill.operations.entries.remember import SPOOLED, add_entry, remember
from memory_skill.operations.upkeep.settings import working_scope
from memory_skill.operations.working.handoff import DECISION, SEVERITIES
from memory_skill.output.safe import safe_text
from memory_skill.results.entries import Saved
from memory_skill.results.working import Resolved
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.batch import ADDED, Batch
from memory_skill.write.commit import commit

KINDS = (DECISION, "todo", "risk", "thread", "fact", "checkpoint", "log")

# Only what was checked is knowledge. The rest is a belief, on either side of even odds.
FACT_STATUSES = {
    "confirmed": (WORLD_KNOWLEDGE, 0.9),
    "probable": (BELIEFS, 0.7),
    "needs_validation": (BELIEFS, 0.4),
}
_CLOSING_WORDS = {"todo": "done", "risk": "resolved", "thread": "resolved", "checkpoint": "done"}


def track(workspace: Workspace, kind: str, given: Mapping[str, Any], scope: str | None) -> Saved:
    """Store working state. `given` holds an entry's fields, and a risk's `severity` or a fact's `status`."""
    given = {name: value for name, value in given.items() if value is not None}
    fields = _fields(kind, _severity_so_far(workspace, given) | given if kind == "risk" else given)
    scope = scope or working_scope(workspace)
    if kind == "checkpoint":
        saved = _checkpoint(workspace, fields, scope)
    else:
        saved = remember(workspace, fields, scope=scope, is_global=False)
    _log(workspace, kind, saved.entry, fields.get("agent"))
    return saved


def resolve(
    workspace: Workspace, id: str, *, kind: str | None, note: str | None, agent: str | None
) -> Resolved:
    """Close open work in its own scope. A `note` of how it ended becomes the entry that supersedes it."""

    def decide(batch: Batch) -> Resolved:
        entry = batch.find(id)
        if entry.kind not in _CLOSING_WORDS or (kind and (kind == "risk") != (entry.kind == "risk")):
            raise UsageError(
                f"{entry.id} is not {f'a {kind}' if kind else 'open work'}, so nothing was changed. "
                "`memory-skill handoff` lists the open todos and risks."
            )
        word, who = _CLOSING_WORDS[entry.kind], agent or workspace.caller[0] or workspace.author
        if (entry.reason or "").startswith(f"{word} on ") and not note:
            return Resolved("unchanged", entry)
        batch.require_live(entry)
        if note:
            fields = {"text": note, "section": EXPERIENCES, "pinned": False, "agent": agent}
            add_entry(batch, fields | {"supersedes": [entry.id]}, entry.scope)
        reason = f"{word} on {workspace.today}{f' by {who}' if who else ''}"
        return Resolved(word, batch.close_with_copy(entry, SUPERSEDED, reason))

    resolved, spooled, _ = commit(workspace, decide)
    if resolved.status != "unchanged":
        _log(workspace, resolved.status, resolved.entry, agent)
    return resolved._replace(status=SPOOLED) if spooled else resolved


def _fields(kind: str, given: dict[str, Any]) -> dict[str, Any]:
    if kind not in KINDS:
        raise UsageError(f"The kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    for name, owner in (("severity", "risk"), ("status", "fact")):
        if name in given and kind != owner:
            raise UsageError(f"Only a {owner} has a {name}. Leave it out.")
    match kind:
        case "fact":
            status = _choice("status", given.pop("status", "confirmed"), tuple(FACT_STATUSES))
            section, confidence = FACT_STATUSES[status]
            return {"section": section, "confidence": confidence, "tags": {"status": status}} | given
        case "risk":
            severity = _choice("severity", given.pop("severity", "medium"), SEVERITIES)
            return given | {"kind": kind, "tags": {"severity": severity}}
        case "decision":
            return given | {"context": DECISION}
        case "log":
            return given
    return given | {"kind": kind}


def _severity_so_far(workspace: Workspace, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the severity of the risk that is being reworded, so that it does not fall to the default."""
    replaced = read_fields({"supersedes": given.get("supersedes")}).get("supersedes", ())
    found = (workspace.view().find(id).tags.get("severity") for id in replaced)
    return next(({"severity": level} for level in found if level in SEVERITIES), {})


def _choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    choice = str(value).strip().lower().replace("-", "_")
    if choice not in choices:
        raise UsageError(f"The {name} must be one of {', '.join(choices)}, not {value!r}.")
    return choice


def _checkpoint(workspace: Workspace, fields: dict[str, Any], scope: str) -> Saved:
    """Store a checkpoint in place of this session's earlier ones on the branch.

    Another session may still be at work beside this one, so its checkpoint stays, and comes back as related.
    """
    branch = workspace.repository.branch if workspace.repository else None

    def decide(batch: Batch) -> Saved:
        earlier = batch.view.entries(Filter(kinds=(CHECKPOINT,), here=True))
        status, entry = add_entry(batch, fields, scope)
        others = []
        for old in map(batch.current, earlier):
            same_place = (old.scope, old.branch, old.is_global) == (scope, branch, entry.is_global)
            if not (same_place and old.live) or old.id == entry.id:
                continue
            if old.session == entry.session and old.author == entry.author:
                batch.close(old, SUPERSEDED, f"by {entry.id}")
            else:
                others.append(old)
        return Saved(status, entry, others, [])

    saved, spooled, _ = commit(workspace, decide)
    return saved._replace(status=SPOOLED) if spooled and saved.status == ADDED else saved


def _log(workspace: Workspace, kind: str, entry: Entry, agent: str | None) -> None:
    """Note the entry in the activity log. It is safe by now, so a closed state folder is no failure."""
    caller, session = workspace.caller
    with contextlib.suppress(OSError):
        activity.record(workspace, kind, "", safe_text(agent or caller or ""), session or "", entry.id)
