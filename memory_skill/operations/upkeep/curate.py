"""Curate: fold the fragments, archive dead entries, and write the master afresh."""

from collections.abc import Mapping

from memory_skill.checks import check_count
from memory_skill.errors import warn
from memory_skill.index import lookups
from memory_skill.index.view import View
from memory_skill.markdown.ids import base_id
from memory_skill.model import FORGOTTEN, SUPERSEDED, Entry
from memory_skill.operations.upkeep.migrate import is_unused, migrate_store
from memory_skill.results.upkeep import Curated, CuratedScope
from memory_skill.store import files
from memory_skill.store.store import ARCHIVE, Store, is_fragment
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.commit import commit, drain, exclusively
from memory_skill.write.folding import fold_and_refresh
from memory_skill.write.master import current_master
from memory_skill.write.summaries import rewrite_outdated


def curate(workspace: Workspace, scope: str, limits: Mapping[str, int | None], *, check: bool) -> Curated:
    """Curate each store of a scope. `check` changes nothing, and only tells whether a master is stale."""
    for name, most in limits.items():
        check_count(name, most, 0)
    chosen = {name: most for name, most in limits.items() if most is not None}
    if not check:
        drain(workspace)
    stores = [store for store in workspace.stores(scope) if not is_unused(workspace, store)]
    done = [(_check if check else _curate)(workspace, store, chosen) for store in stores]
    return Curated(done, any(each.stale for each in done))


def _check(workspace: Workspace, store: Store, limits: Mapping[str, int]) -> CuratedScope:
    file, text = current_master(workspace, store, limits)
    nothing_folded = file.data is None and all(map(is_fragment, workspace.index(store).state))
    return CuratedScope(store.scope, str(store.master), text != file.text and not nothing_folded)


def _curate(workspace: Workspace, store: Store, limits: Mapping[str, int]) -> CuratedScope:
    before = files.read_bytes(store.master)
    fragments = len(store.fragments())
    commit(workspace, lambda batch: rewrite_outdated(batch, store.scope), fold=True)
    with exclusively(workspace, store):
        migrated = migrate_store(workspace, store)
        index = workspace.index(store)
        view = View([index])
        dead = {entry.id: _epitaph(view, entry) for entry in view.dead_outside(ARCHIVE)}
        doubled = lookups.doubled(index)

        def archive(entry: Entry) -> tuple[Entry, str] | None:
            if entry.id not in dead:
                return None
            return entry._replace(status=SUPERSEDED, reason=dead[entry.id]) if entry.live else entry, ARCHIVE

        fold_and_refresh(workspace, store, {*map(base_id, dead), *doubled}, move=archive, limits=limits)
        stale = files.read_bytes(store.master) != before
    if not workspace.folds(store) and (fragments or dead or stale):
        warn("This is not the default branch, so the curated files may conflict when it is merged.")
    archived = sum(1 for id in dead if (entry := view.get(id)) and entry.status != FORGOTTEN)
    folded = fragments - len(store.fragments())
    return CuratedScope(
        store.scope, str(store.master), stale, folded, archived, migrated.entries, migrated.backup
    )


def _epitaph(view: View, entry: Entry) -> str:
    """Say what replaced an entry, for a reader of the archive."""
    return "by " + ", ".join(new.id for new in view.replacements(entry))
