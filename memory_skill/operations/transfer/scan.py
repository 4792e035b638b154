"""Scan: record what a newcomer would want to know about the project, once."""

import contextlib
import tempfile

from memory_skill.errors import SecretError, warn
from memory_skill.index.view import View
from memory_skill.markdown.ids import stable_id
from memory_skill.model import EXPERIENCES, PROJECT, USER, WORLD_KNOWLEDGE, Entry, Filter
from memory_skill.operations.transfer.survey.facts import Fact, survey
from memory_skill.operations.upkeep.settings import working_scope
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.batch import ADDED, Batch
from memory_skill.write.commit import commit
from memory_skill.write.repeats import id_in_project

AGENT = "scan"
# Read from files but never run, so below what an agent has checked for itself (0.8).
_CONFIDENCE = 0.7


def scan(workspace: Workspace, scope: str | None, name: str | None, *, dry_run: bool) -> list[Entry]:
    """Record the findings and return them. A project that was scanned before gets none."""
    if not dry_run:
        return _scan(workspace, scope, name, dry_run=False)
    with tempfile.TemporaryDirectory() as folder:  # a dry run leaves nothing, not even in the cache
        environ = {**workspace.environ, "MEMORY_SKILL_CACHE": folder}
        apart = Workspace(workspace.start, workspace.home, environ, today=workspace.today, use_cache=False)
        with contextlib.closing(apart):
            return _scan(apart, scope, name, dry_run=True)


def _scan(workspace: Workspace, scope: str | None, name: str | None, *, dry_run: bool) -> list[Entry]:
    # A project that turns to sharing takes over from the person's own scan, but not on a clone's word.
    takes_over = scope == PROJECT or workspace.own_settings.shared
    scope = scope or working_scope(workspace)
    store = workspace.store(PROJECT)
    earlier = workspace.view().entries(Filter(agent=AGENT, here=True, dead=True))
    if any(entry.scope in (scope, PROJECT) for entry in earlier):
        return []
    if workspace.identity is None and scope == USER and not dry_run:
        warn(f"{workspace.root} was not scanned: it has no git repository to tie the entries to.")
        return []
    found = survey(
        workspace.root, name or workspace.settings.name, ignore=(store.folder,) if store.exists() else ()
    )

    def decide(batch: Batch) -> tuple[list[Entry], list[str]]:
        added, refused = [], []
        for fact in found.facts:
            try:
                result = batch.add(_draft(batch.view, fact, scope, earlier if takes_over else []))
            except SecretError:
                refused.append(f"A finding from {fact.source} was left out, because it holds a secret.")
                continue
            added += [result.entry] if result.status == ADDED else []
        return added, refused

    added, refused = decide(Batch(workspace)) if dry_run else commit(workspace, decide).result
    for message in (*found.unreadable, *refused):
        warn(message)
    return added


def _draft(view: View, fact: Fact, scope: str, personal: list[Entry]) -> Entry:
    """Make a finding's entry. Its id is the same each time, so one that was forgotten stays forgotten."""

    def id_from(owner: str) -> str:
        return stable_id(f"{AGENT}\n{owner}\n{fact.text}", fact.text)

    return Entry(
        fact.text,
        EXPERIENCES if fact.is_risk else WORLD_KNOWLEDGE,
        id_in_project(view, view.project, id_from) if scope == USER and view.project else id_from(scope),
        scope,
        context=fact.context,
        evidence=(fact.source,),
        kind="risk" if fact.is_risk else None,
        tags={"severity": "high"} if fact.is_risk else {},
        confidence=None if fact.is_risk else _CONFIDENCE,
        agent=AGENT,
        supersedes=tuple(entry.id for entry in personal if entry.live and entry.text == fact.text),
    )
