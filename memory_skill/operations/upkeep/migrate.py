"""Migrate: split a legacy MEMORY.md, which holds the sections itself, into section files."""

from memory_skill.index import lookups
from memory_skill.markdown import legacy
from memory_skill.markdown.ids import base_id
from memory_skill.model import FORGOTTEN, Entry
from memory_skill.results.upkeep import Migrated
from memory_skill.store import files
from memory_skill.store.store import ARCHIVE, MASTER, Store
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.commit import exclusively
from memory_skill.write.folding import fold_and_refresh
from memory_skill.write.master import back_up, update_master


def migrate(workspace: Workspace, scope: str) -> list[Migrated]:
    done = []
    for store in workspace.stores(scope):
        if not is_unused(workspace, store):
            with exclusively(workspace, store):
                done.append(migrate_store(workspace, store))
    return done


def is_unused(workspace: Workspace, store: Store) -> bool:
    """Tell whether the store holds no memory, so that curating must make no files there."""
    return not store.exists() and lookups.is_empty(workspace.index(store))


def migrate_store(workspace: Workspace, store: Store) -> Migrated:
    """Move the master's entries to the section files, and leave its prose. The caller holds the lock."""
    file, document = store.load(MASTER)
    if not document.entries() and not legacy.is_generated(file.text):
        return Migrated(store.scope)
    backup = back_up(store, file)
    if legacy.is_generated(file.text):
        update_master(workspace, store)  # what was typed among its previews is then read as entries
        workspace.index(store).refresh()
    entries = store.load(MASTER)[1].entries()
    bases = {base_id(entry.id) for entry in entries}

    def move(entry: Entry) -> tuple[Entry, str] | None:
        if base_id(entry.id) not in bases or entry.status == FORGOTTEN:
            return None
        return entry, f"{entry.section}.md" if entry.live else ARCHIVE

    fold_and_refresh(workspace, store, bases, move=move)
    file = files.read(store.path(MASTER))
    files.save(file, legacy.without_empty_sections(file.text))
    workspace.index(store).refresh()
    return Migrated(store.scope, len(entries), str(backup))
