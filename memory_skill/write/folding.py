"""After a commit: fold the fragments, and bring the index and the master up to date."""

import sqlite3
from collections.abc import Callable, Collection, Mapping

from memory_skill.index import lookups, sync
from memory_skill.index.index import Index
from memory_skill.markdown import legacy
from memory_skill.model import PROJECT, Entry
from memory_skill.store import files
from memory_skill.store.attributes import write_attributes
from memory_skill.store.fold import Fold
from memory_skill.store.store import MASTER, Store, is_fragment
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.master import update_master

Relocate = Callable[[Entry], tuple[Entry, str] | None]

_TRIES = 5  # an editor's autosave does not hit the same few milliseconds this often


def fold_and_refresh(
    workspace: Workspace,
    store: Store,
    *,
    stems: Collection[str] = (),
    move: Relocate = lambda _: None,
    limits: Mapping[str, int] | None = None,
) -> None:
    """The caller holds the lock, and has refreshed the index.

    The entries with these `stems` are settled too, and `move` may send any of them to another file.
    """
    index = workspace.index(store)
    if legacy.is_generated(files.read(store.path(MASTER)).text):
        # Its previews are known by their entries. Once one is forgotten, its preview would pass for typed.
        _again_if_disturbed(index, lambda: update_master(workspace, store, limits))
        index.refresh()
    _again_if_disturbed(index, lambda: _fold(workspace, index, stems, move))
    _again_if_disturbed(index, lambda: update_master(workspace, store, limits))
    index.refresh()


def _fold(workspace: Workspace, index: Index, stems: Collection[str], move: Relocate) -> None:
    fold = Fold(index.store)
    for name, _ in index.store.fragments():
        fold.take(name)
    if index.store.scope == PROJECT and workspace.repository and fold.lines:
        several_lines = any("\n" in line.item.content for group in fold.lines.values() for line in group)
        write_attributes(index.store, workspace.repository, several_lines=several_lines)
    wanted = {*stems, *fold.lines}
    for name, held in lookups.holders(index, wanted).items():
        if not is_fragment(name):
            fold.take(name, held)
    for prepended in fold.settle(move):
        try:
            with index.transaction():
                sync.follow(index.db, index.store, prepended)
        except sqlite3.OperationalError:
            break  # `refresh` goes around an index that is locked
    index.refresh()


def _again_if_disturbed(index: Index, step: Callable[[], object]) -> None:
    """Editors and git ignore our lock, and anyone may damage the index. Each step can be redone."""
    for _ in range(_TRIES - 1):
        try:
            step()
            return
        except files.ChangedError:
            index.refresh()
        except sqlite3.DatabaseError:
            index.discard()
            index.refresh()
    step()
