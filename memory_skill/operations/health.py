"""Checks of the stores, their spools and their indexes, and the repairs that cannot lose anything."""

import os
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from memory_skill.errors import MemorySkillError, StoreError
from memory_skill.operations.commit import drain, exclusively
from memory_skill.operations.curate import curate
from memory_skill.operations.settle import settle
from memory_skill.operations.validate import validate
from memory_skill.operations.workspace import Workspace, warn
from memory_skill.store import spool
from memory_skill.store.store import Store

OK = "ok"
NOTE = "note"  # worth knowing, and possibly meant
PROBLEM = "problem"


class Finding(NamedTuple):
    check: str
    status: str
    message: str
    fixable: bool = False  # by `doctor --fix`


def check(workspace: Workspace) -> list[Finding]:
    findings = []
    for store in workspace.stores():
        found = [
            Finding("store", PROBLEM, f"{p.file}{f':{p.line}' if p.line else ''}: {p.kind}: {p.message}")
            for p in validate(workspace, store.scope)
        ]
        found += [*_access(store), *_spool(store)]
        try:
            found += _index(workspace, store) or _master(workspace, store)
        except MemorySkillError as error:
            found = found or [Finding("store", PROBLEM, str(error))]  # `validate` has usually said it
        state = "store and index are sound" if store.exists() else "scope has no entries yet"
        findings += found or [Finding("store", OK, f"The {store.scope} {state}.")]
    return findings


def repair(workspace: Workspace) -> None:
    """What one store refuses must not keep the other from being mended. `check` then tells what is left."""
    for store in workspace.stores():
        try:
            if _index(workspace, store):
                workspace.index(store).discard()
                workspace.index(store).refresh()
            if _master(workspace, store):
                with exclusively(workspace, store):
                    settle(workspace, store)
            drain(workspace)
        except MemorySkillError as error:
            warn(str(error))


def _access(store: Store) -> Iterator[Finding]:
    try:
        store.check_writable()
    except StoreError as error:
        yield Finding("store", NOTE, str(error))
    nearest = next(path for path in (store.folder, *store.folder.parents) if path.exists())
    if not os.access(nearest, os.W_OK):
        yield Finding(
            "store", NOTE, f"{store.folder} cannot be written from here, so new entries are spooled."
        )


def _spool(store: Store) -> Iterator[Finding]:
    if waiting := spool.waiting(store):
        message = (
            f"Changes to the {store.scope} scope wait in {waiting[0].parent}, which a restart may empty."
        )
        yield Finding("spool", PROBLEM, message, fixable=True)
    for path, reason in spool.refused(store):
        yield Finding(
            "spool", PROBLEM, f"{path} was refused: {reason} Save what it says anew, and delete it."
        )


def _index(workspace: Workspace, store: Store) -> list[Finding]:
    """Any use mends an index that will not open. This finds damage in pages that few queries touch."""
    index = workspace.index(store)
    if index.bypassed:
        message = (
            f"The {store.scope} index in {workspace.cache} cannot be updated from here, so recall is slower."
        )
        return [Finding("index", NOTE, message)]
    try:
        if index.db.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok":
            return []
    except sqlite3.DatabaseError:
        pass
    return [Finding("index", PROBLEM, f"The {store.scope} index is damaged.", fixable=True)]


def _master(workspace: Workspace, store: Store) -> list[Finding]:
    """On a branch the master is left behind on purpose."""
    if store.exists() and workspace.folds(store) and curate(workspace, store.scope, {}, check=True).stale:
        return [Finding("master", PROBLEM, f"{store.master} is out of date.", fixable=True)]
    return []
