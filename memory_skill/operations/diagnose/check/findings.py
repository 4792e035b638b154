"""Gathering the findings: all of them, or those that a diff is to blame for."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from memory_skill.anchors.judge import SAME
from memory_skill.anchors.tree import CommitTree
from memory_skill.errors import MemorySkillError, StoreError, UsageError, warn
from memory_skill.gate.secrets import mask
from memory_skill.index.disputes import Forks
from memory_skill.index.view import View
from memory_skill.markdown.master import preview
from memory_skill.model import PROJECT, USER, Problem
from memory_skill.operations.diagnose.check.history import Base, find_base, workspace_at
from memory_skill.operations.diagnose.check.rights import breaches
from memory_skill.operations.read.citing import all_citing
from memory_skill.operations.upkeep.curate import curate
from memory_skill.operations.upkeep.validate import validate
from memory_skill.store.store import Store
from memory_skill.workspace.anchored import describe
from memory_skill.workspace.marks import DISPUTED, STALE
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.roster import read_roster

STALE_MASTER = "stale-master"


def check(workspace: Workspace, scope: str, reference: str | None) -> list[Problem]:
    """Return the findings. With a `reference`, only the project's that are new since HEAD left it."""
    if reference is not None and scope == USER:
        raise UsageError("--base compares the project's memory. Leave out --scope.")
    base = None if reference is None else find_base(workspace, reference)
    stores = workspace.stores(scope if reference is None else PROJECT)
    found = [problem for store in stores for problem in _check_store(workspace, store, base)]
    return sorted(found, key=lambda problem: (problem.file, problem.line or 0, problem.kind))


def _check_store(workspace: Workspace, store: Store, base: Base | None) -> list[Problem]:
    if why := store.left_out() or store.foreign():
        warn(why)
        return []
    with_master = store.scope == PROJECT and workspace.folds(store)
    found, readable = _in_files(workspace, store, with_master)
    if base:
        found = _new_since(workspace, base, found, with_master)
    if readable:
        found += _stale(workspace, store, base)
        found += breaches(workspace, base) if base else ()
        found = _located(store, found)
    return found


def _in_files(workspace: Workspace, store: Store, with_master: bool) -> tuple[list[Problem], bool]:
    """Return what the memory files show by themselves, and whether they could all be read."""
    found = validate(workspace, store.scope)
    try:
        index = workspace.index(store)
    except MemorySkillError as error:
        known = any(problem.message == str(error) for problem in found)
        return found if known else [*found, Problem("malformed", str(error), str(store.folder))], False
    if store.scope == PROJECT:
        try:
            read_roster(store)
        except StoreError as error:
            found.append(Problem("malformed", str(error), str(store.folder)))
    for ids, corrected in Forks(index).disputes.items():
        step = f"remember what holds, with --supersedes {','.join(ids)}"
        for id in ids:
            others = ", ".join(other for other in ids if other != id)
            found.append(Problem(DISPUTED, f"{id} and {others} each correct {corrected}; {step}", id=id))
    if with_master and curate(workspace, store.scope, {}, check=True).stale:
        found.append(Problem(STALE_MASTER, "is out of date; run `memory-skill curate`", str(store.master)))
    return found, True


def _new_since(workspace: Workspace, base: Base, found: list[Problem], with_master: bool) -> list[Problem]:
    if not found:
        return []
    with workspace_at(workspace, base.fork) as past:
        old = Counter(_essence(past, each) for each in _in_files(past, past.store(PROJECT), with_master)[0])
    new = []
    for problem in found:
        old[essence := _essence(workspace, problem)] -= 1
        new += [problem] if old[essence] < 0 else []
    return new


def _essence(workspace: Workspace, problem: Problem) -> tuple[str, str | None, str]:
    """Return what stays the same about a problem when its line moves."""
    return problem.kind, problem.id, problem.message.replace(str(workspace.root), "")


def _stale(workspace: Workspace, store: Store, base: Base | None) -> Iterator[Problem]:
    """Yield the stale anchors. With a base, each points at the cited code, which the diff shows."""
    anchors = workspace.anchors
    view = View([workspace.index(store)], project=workspace.view(store.scope).project)
    faults = [(entry, *fault) for entry in all_citing(view) for fault in anchors.faults(entry).items()]
    if base and faults:
        with workspace_at(workspace, base.fork) as past:
            earlier = all_citing(View([past.index(past.store(PROJECT))]))
        with contextlib.closing(CommitTree(anchors.tree, base.fork)) as tree:
            then = anchors.against(tree)
            known = {(entry.id, anchor) for entry in earlier for anchor in then.watched(entry)}
            faults = [f for f in faults if (f[0].id, f[1]) not in known or then.verdict(f[1]).state == SAME]
    for entry, anchor, verdict in faults:
        correct = f"remember what does, with `--scope {entry.scope} --supersedes {entry.id}`"
        step = f"if it holds, run `memory-skill verify {entry.id}`; if not, {correct}"
        gist = preview(mask(entry.text, workspace.known_secrets))
        problem = Problem(STALE, f'{describe(anchor, verdict)}, so re-check "{gist}": {step}', id=entry.id)
        path, lines = verdict.now
        if base and anchors.tree.is_file(path):
            problem = problem._replace(file=str(workspace.root / path), line=lines[0] if lines else 1)
        yield problem


def _located(store: Store, problems: list[Problem]) -> list[Problem]:
    """Give each problem that has no place yet the place of its entry."""
    places: dict[str | None, tuple[Path, int | None]] = {}
    if any(not problem.file for problem in problems):
        for name, path in store.sources():
            for item, entry, _ in store.load(name)[1].readings():
                places.setdefault(entry.id, (path, item.start + 1))
    located = []
    for problem in problems:
        path, line = places.get(problem.id, (store.folder, None))
        located.append(problem if problem.file else problem._replace(file=str(path), line=line))
    return located
