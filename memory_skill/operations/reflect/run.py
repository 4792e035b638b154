"""Reflect: apply a judge's plan if there is one, do what needs no judgement, and list what does."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from memory_skill.beliefs.decay import ARRIVED, awaits_arrival, decayed
from memory_skill.beliefs.records import RETIRED_BELOW
from memory_skill.checks import check_count
from memory_skill.errors import LockError, RefusedError, StoreError, warn
from memory_skill.index.view import View
from memory_skill.markdown.figures import write_figure
from memory_skill.model import BELIEFS, BOTH, RETIRED, Entry, Filter
from memory_skill.operations.entries.remember import SPOOLED
from memory_skill.operations.reflect.context import ReflectContext
from memory_skill.operations.reflect.items import excerpt
from memory_skill.operations.reflect.verdicts import apply_verdicts, read_verdicts
from memory_skill.operations.reflect.worklist import worklist
from memory_skill.operations.upkeep.curate import curate
from memory_skill.operations.upkeep.profile import load_profile
from memory_skill.results.entries import UNCHANGED, Applied, Outcome
from memory_skill.results.reflect import Changed, Reflected
from memory_skill.store.store import Store
from memory_skill.workspace.workspace import Workspace
from memory_skill.write import summaries
from memory_skill.write.batch import Batch
from memory_skill.write.commit import commit
from memory_skill.write.due import note_reflect

_APPLIED = "applied"


def reflect(workspace: Workspace, scope: str, given: Any, budget: int) -> Reflected:
    """Apply the `given` verdicts, if any; tend and curate each store; and return the worklist."""
    check_count("budget", budget)
    stores = workspace.stores(scope) if scope == BOTH else [workspace.store(scope)]
    commits = []
    if given is not None:
        plan, profile = read_verdicts(given, scope), load_profile(workspace)
        commits.append(_commit(workspace, partial(apply_verdicts, plan=plan, profile=profile)))
    for store in stores:
        commit(workspace, partial(summaries.rewrite_outdated, scope=store.scope))
        commits.append(_commit(workspace, partial(_upkeep, store=store)))
        _curate(workspace, store)
        note_reflect(workspace, store)

    changes = [_changed(workspace, outcome) for done in commits for outcome in done.results]
    status = next((s for s in (SPOOLED, _APPLIED) if any(done.status == s for done in commits)), UNCHANGED)
    return Reflected(status, changes, *worklist(ReflectContext(workspace, scope), budget))


def _commit(workspace: Workspace, decide: Callable[[Batch], Iterable[Outcome]]) -> Applied:
    (results, wrote), spooled, _ = commit(workspace, lambda batch: (list(decide(batch)), bool(batch.lines)))
    return Applied(SPOOLED if spooled else _APPLIED if wrote else UNCHANGED, results)


def _upkeep(batch: Batch, store: Store) -> Iterator[Outcome]:
    """Retire weak beliefs, date foreign ones, and refresh the summaries.

    The store is read alone, so that one person's corrections leave no trace in the project's files.
    """
    aliases = batch.view.for_changing(store.scope).aliases
    view = View([batch.workspace.index(store)], project=batch.view.project, aliases=aliases)
    for belief in view.entries(Filter((BELIEFS,), here=True)):
        yield from _tend(batch, belief)
    for status, summary, reason in summaries.refresh(batch, store.scope, view):
        yield Outcome("summarise", status, summary, reason)


def _tend(batch: Batch, belief: Entry) -> Iterator[Outcome]:
    """Retire a belief that has sunk too low, or start the decay of one that came from elsewhere."""
    today = batch.workspace.today
    confidence = decayed(belief, today).confidence
    try:
        if confidence is not None and confidence < RETIRED_BELOW:
            reason = f"confidence fell to {write_figure(confidence)}"
            yield Outcome("retire", RETIRED, batch.close(belief, RETIRED, reason), reason)
        elif awaits_arrival(belief, today):
            yield Outcome("date", ARRIVED, batch.revise(belief, meta={**belief.meta, ARRIVED: today}))
    except RefusedError as error:
        warn(f"{belief.id} was left as it is. {error}")


def _curate(workspace: Workspace, store: Store) -> None:
    """Curate a store, except on a branch, where any write leaves the section files and the master alone."""
    try:
        if workspace.folds(store):
            curate(workspace, store.scope, {}, check=False)
    except (LockError, StoreError) as error:
        warn(f"The {store.scope} scope was not curated. {error}")


def _changed(workspace: Workspace, outcome: Outcome) -> Changed:
    entry = outcome.entry and excerpt(decayed(outcome.entry, workspace.today), workspace.known_secrets)
    return Changed(outcome.action, outcome.status, entry or None, outcome.reason)
