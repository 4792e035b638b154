"""Reflect: apply a judge's plan if there is one, do what needs no judgement, and list what does."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from memory_skill.errors import LockError, RefusedError, StoreError
from memory_skill.markdown.figures import write_figure
from memory_skill.model import BELIEFS, BOTH, RETIRED, Entry, Filter
from memory_skill.operations.batch import Batch
from memory_skill.operations.commit import commit
from memory_skill.operations.curate import curate
from memory_skill.operations.filters import check_count
from memory_skill.operations.plan import UNCHANGED, Applied, Outcome
from memory_skill.operations.profile import load_profile
from memory_skill.operations.reflect import summaries
from memory_skill.operations.reflect.beliefs import RETIRED_BELOW
from memory_skill.operations.reflect.decay import decayed
from memory_skill.operations.reflect.due import Gauge
from memory_skill.operations.reflect.items import Excerpt, Item, excerpt
from memory_skill.operations.reflect.stock import Stock
from memory_skill.operations.reflect.verdicts import Verdicts, read_verdicts
from memory_skill.operations.reflect.worklist import worklist
from memory_skill.operations.remember import SPOOLED
from memory_skill.operations.workspace import Workspace, warn
from memory_skill.search.view import View
from memory_skill.store.store import Store

_APPLIED = "applied"


class Changed(NamedTuple):
    action: str  # as in the plan; or retire or summarise, which need none
    status: str
    entry: Excerpt | None
    reason: str | None


class Reflected(NamedTuple):
    status: str  # applied, unchanged or spooled
    changes: list[Changed]
    worklist: list[Item]
    left_out: int  # items that did not fit in the budget

    def after(self, earlier: "Reflected") -> "Reflected":
        status = earlier.status if self.status == UNCHANGED else self.status
        return self._replace(status=status, changes=earlier.changes + self.changes)


def reflect(workspace: Workspace, scope: str, given: Any, budget: int) -> Reflected:
    check_count("budget", budget)
    stores = workspace.stores(scope) if scope == BOTH else [workspace.store(scope)]
    commits = []
    if given is not None:
        plan, profile = read_verdicts(given, scope), load_profile(workspace)
        commits.append(_commit(workspace, lambda batch: Verdicts(batch, plan, profile).apply()))
    for store in stores:
        commit(workspace, partial(summaries.erase_forgotten, scope=store.scope))
        commits.append(_commit(workspace, partial(_upkeep, store=store)))
        _curate(workspace, store)
        Gauge(workspace, store).clear()

    changes = [_changed(workspace, outcome) for done in commits for outcome in done.results]
    status = next((s for s in (SPOOLED, _APPLIED) if any(done.status == s for done in commits)), UNCHANGED)
    return Reflected(status, changes, *worklist(Stock(workspace, scope), budget))


def _commit(workspace: Workspace, decide: Callable[[Batch], Iterable[Outcome]]) -> Applied:
    (results, wrote), spooled, _ = commit(workspace, lambda batch: (list(decide(batch)), bool(batch.lines)))
    return Applied(SPOOLED if spooled else _APPLIED if wrote else UNCHANGED, results)


def _upkeep(batch: Batch, store: Store) -> Iterator[Outcome]:
    """The store is read alone, so that one person's corrections leave no trace in the project's files."""
    view = View([batch.workspace.index(store)], project_keys=batch.view.project_keys)
    entries = view.entries(Filter(here=True))
    yield from _retire(batch, entries)
    live = [entry for entry in entries if entry.id not in batch.lines]
    for status, summary, reason in summaries.refresh(batch, store.scope, live):
        yield Outcome("summarise", status, summary, reason)


def _retire(batch: Batch, entries: list[Entry]) -> Iterator[Outcome]:
    for entry in entries:
        confidence = decayed(entry, batch.workspace.today).confidence
        if entry.section == BELIEFS and confidence is not None and confidence < RETIRED_BELOW:
            reason = f"confidence fell to {write_figure(confidence)}"
            try:
                yield Outcome("retire", RETIRED, batch.close(entry, RETIRED, reason), reason)
            except RefusedError as error:
                warn(f"{entry.id} was not retired. {error}")


def _curate(workspace: Workspace, store: Store) -> None:
    """On a branch the section files and the master are left alone, as by any other write."""
    try:
        if workspace.folds(store):
            curate(workspace, store.scope, {}, check=False)
    except (LockError, StoreError) as error:
        warn(f"The {store.scope} scope was not curated. {error}")


def _changed(workspace: Workspace, outcome: Outcome) -> Changed:
    entry = outcome.entry and excerpt(decayed(outcome.entry, workspace.today), workspace.known_secrets)
    return Changed(outcome.action, outcome.status, entry or None, outcome.reason)
