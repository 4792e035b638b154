"""Forget: remove an entry's text for good. A tombstone keeps a merge from bringing it back."""

import re
import shutil
from collections.abc import Sequence

from memory_skill.errors import UsageError, warn
from memory_skill.gate.duplicates import wording
from memory_skill.gate.limits import check_plan_size
from memory_skill.index import lookups
from memory_skill.index.view import View
from memory_skill.markdown.ids import base_id
from memory_skill.model import (
    BOTH,
    EXPERIENCES,
    FORGOTTEN,
    PROJECT,
    PROMOTED_TO,
    SECTIONS,
    USER,
    Entry,
    Filter,
)
from memory_skill.operations.chats.keep import kept_behind
from memory_skill.operations.entries.scrub import scrub
from memory_skill.operations.read.page import PAGES
from memory_skill.results.entries import Forgotten
from memory_skill.store import git
from memory_skill.store.store import Store
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.batch import Batch
from memory_skill.write.commit import commit
from memory_skill.write.lineage import other_copy
from memory_skill.write.summaries import follow_deaths

_PROBES_AT_ONCE = 200  # keeps git's command line short enough for Windows


def forget(workspace: Workspace, ids: Sequence[str], scope: str, *, now: bool) -> Forgotten:
    """Nothing outside `scope` is touched. `now` folds even on a branch, at the risk of a merge conflict."""
    if not ids:
        raise UsageError("Name the entries to forget. `memory-skill forget --match TEXT` finds them.")
    check_plan_size(len(ids))
    (named, summaries), spooled, _ = commit(workspace, lambda batch: _decide(batch, ids, scope), fold=now)
    entries = named + summaries
    gone = [entry for entry in entries if entry.status != FORGOTTEN]
    scrub(workspace, entries)
    shutil.rmtree(workspace.cache / PAGES, ignore_errors=True)
    for store in workspace.stores():
        workspace.index(store).refresh()
        if not workspace.index(store).purge():
            warn(f"The index in {workspace.cache} is read-only and may still hold the text. Delete it.")
    view = workspace.view()
    return Forgotten(
        "spooled" if spooled else FORGOTTEN,
        [entry.id for entry in entries],
        [entry.id for entry in entries if _still_written(workspace, entry)],
        any(_in_history(store, [e for e in gone if e.scope == store.scope]) for store in workspace.stores()),
        [twin.id for entry in gone for twin in view.twins(entry)],
        kept_behind(workspace, gone),
        [summary.id for summary in summaries],
        _derived(view, {entry.id for entry in gone}),
    )


def candidates(workspace: Workspace, text: str, scope: str) -> list[Entry]:
    """The entries, dead ones too, that hold every word of `text`. Never a guess: this feeds a deletion."""
    words = wording(text).split()
    if not words:
        raise UsageError("Give some text to match.")

    def matches(entry: Entry) -> bool:
        whole = wording(" ".join((entry.text, *entry.entities)))
        return entry.scope in (USER, PROJECT) and all(word in whole for word in words)

    return list(filter(matches, workspace.view(scope).entries(Filter(dead=True))))


def _decide(batch: Batch, ids: Sequence[str], scope: str) -> tuple[list[Entry], list[Entry]]:
    """The entries to forget, and the summaries that quote them."""
    chosen: dict[str, Entry] = {}
    for id in ids:
        entry = batch.view.find(id)
        if entry.status == FORGOTTEN:
            entry = batch.view.get(entry.meta.get(PROMOTED_TO, "")) or entry
        if scope not in (BOTH, entry.scope):
            raise UsageError(f"{entry.id} is in the {entry.scope} scope. Leave out --scope.")
        chosen |= {e.id: e for e in (entry, *_going_along(batch.view, entry)) if scope in (BOTH, e.scope)}
    for entry in chosen.values():
        if entry.status != FORGOTTEN:
            batch.forget(entry)
        elif _still_written(batch.workspace, entry):
            batch.lines[entry.id] = entry  # folding the tombstone again removes what has come back
    return list(chosen.values()), follow_deaths(batch)


def _derived(view: View, ids: set[str]) -> list[str]:
    drawn = view.entries(Filter(tuple(section for section in SECTIONS if section != EXPERIENCES), dead=True))
    return [entry.id for entry in drawn if not ids.isdisjoint(entry.derived_from)]


def _going_along(view: View, entry: Entry) -> list[Entry]:
    """The copy that `promote --keep` made or left, and dead repeats in the same scope."""
    if entry.status == FORGOTTEN:
        return []
    copies = [copy] if (copy := other_copy(view, entry)) and copy.text else []
    return copies + [twin for twin in view.twins(entry) if twin.scope == entry.scope and not twin.live]


def _still_written(workspace: Workspace, entry: Entry) -> bool:
    return lookups.has_hidden_text(workspace.index(workspace.store(entry.scope)), base_id(entry.id))


def _in_history(store: Store, entries: Sequence[Entry]) -> bool:
    if not entries or git.Repository.around(store.folder) is None:
        return False
    # A bullet typed by hand has no id in the file, so look for its first words too.
    probes = [probe for entry in entries for probe in (f"id: {entry.id}", entry.text.partition("\n")[0][:40])]
    escaped = [re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", probe.replace("\0", "")) for probe in probes]
    paths = [str(store.folder), str(store.master)]
    starts = range(0, len(escaped), _PROBES_AT_ONCE)
    patterns = ("|".join(escaped[start : start + _PROBES_AT_ONCE]) for start in starts)
    search = ("log", "--all", "--reflog", "--text", "-1", "--format=%h")
    return any(git.ask(store.folder, *search, f"-G{pattern}", "--", *paths) for pattern in patterns)
