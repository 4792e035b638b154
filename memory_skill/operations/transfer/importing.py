"""Import: bring in the memory of another tool, of a hand-written file or of an export."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memory_skill.errors import MemorySkillError, UsageError, warn
from memory_skill.gate.limits import PLAN_CHANGES
from memory_skill.importers import formats, places
from memory_skill.importers.drafts import Draft, SourceContents
from memory_skill.importers.folders import leaves
from memory_skill.importers.masking import masked_drafts
from memory_skill.importers.parts import Parts, into_parts
from memory_skill.index.view import View
from memory_skill.markdown.ids import base_id, promoted_id, stable_id
from memory_skill.model import ARCHIVED, FORGOTTEN, LIVE, PREFERENCE, PROJECT, RETIRED, USER, Entry
from memory_skill.operations.transfer.import_batch import ImportBatch
from memory_skill.output.lines import plural
from memory_skill.results.transfer import Imported, ImportSource, Skipped
from memory_skill.store.store import ARCHIVE
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.batch import Batch
from memory_skill.write.commit import commit, exclusively
from memory_skill.write.folding import fold_and_refresh
from memory_skill.write.repeats import id_in_project, session_digest

Progress = Callable[[int, int], None]

# A commit is one file, and the store's files must have room for it beside what they hold.
_COMMIT_CHARACTERS = 4_000_000


class _Target(NamedTuple):
    scope: str | None
    is_global: bool
    dry_run: bool


def import_path(
    workspace: Workspace,
    path: Path,
    *,
    scope: str | None,
    is_global: bool,
    dry_run: bool,
    progress: Progress | None = None,
) -> Imported:
    """Import a file or folder. With no `scope` it goes to the user's, and an export to its own."""
    if scope and workspace.store(scope).scope == PROJECT and is_global:
        raise UsageError("A global entry lives in the user scope. Leave out --global or --scope.")
    contents = formats.read(path, workspace.known_secrets)
    imported = _import(workspace, path, contents, _Target(scope, is_global, dry_run), progress)
    personal = [entry for entry in imported.entries if entry.scope == PROJECT and entry.context == PREFERENCE]
    if personal and scope:
        warn(f"The project gets {plural(len(personal), 'personal preference')}. Read them before you commit.")
    return imported


def sources(workspace: Workspace) -> list[ImportSource]:
    """List what other tools remember of this project and this person. Our own files are not among it."""
    paths = [places.claude_memory(workspace.main_tree, workspace.environ, Path.home())]
    paths += [path for path in places.in_project(workspace.root) if not leaves(path, workspace.root)]
    paths += places.for_every_project(workspace.environ, Path.home())
    own = {store.folder for store in workspace.stores() if store.exists()}
    distinct = {Path(os.path.realpath(path)): path for path in paths if os.path.exists(path)}
    found = [_survey(workspace, path) for real, path in distinct.items() if real not in own]
    return [source for source in found if source.entries or source.problem]


def _survey(workspace: Workspace, path: Path) -> ImportSource:
    try:
        contents = formats.read_one(path, workspace.known_secrets)
    except (MemorySkillError, OSError) as error:
        is_empty = path.is_dir() and not any(os.scandir(path))
        return ImportSource(str(path), None, 0, 0, None if is_empty else str(error))
    if any(path == store.master for store in workspace.stores()):
        contents = contents._replace(drafts=[draft for draft in contents.drafts if draft.seed])
    new = _import(workspace, path, contents, _Target(None, False, dry_run=True), None).added
    return ImportSource(str(path), contents.format, max(len(contents.drafts), new), new)


def _import(
    workspace: Workspace, path: Path, contents: SourceContents, target: _Target, progress: Progress | None
) -> Imported:
    personal = places.for_every_project(workspace.environ, Path.home())
    if any(os.path.samefile(path, place) for place in personal):
        target = target._replace(is_global=True)
    id_of = functools.partial(_id, workspace.view(), not (target.scope or target.is_global))

    def parts_of(drafts: Sequence[Draft], masked: list[Skipped] | None = None) -> list[Parts]:
        safe = masked_drafts(drafts, workspace.known_secrets, [] if masked is None else masked)
        placed = [draft._replace(entry=_placed(workspace, draft, target)) for draft in safe]
        # The user's come first, or one that was promoted and kept would pass for a repeat of its copy.
        return into_parts(sorted(placed, key=lambda draft: draft.entry.scope != USER), id_of)

    everything = parts_of(contents.drafts, contents.skipped)

    def take(batch: Batch, chunk: range) -> ImportBatch:
        taken = ImportBatch(batch, parts_of)
        batch.entities.expect([everything[n].draft.entry.text for n in chunk if everything[n].draft.seed])
        for n in chunk:
            taken.take(*everything[n])
            if progress:
                progress(n + 1, len(everything))
        return taken.finish()

    if target.dry_run:
        status, batches = "dry-run", [take(Batch(workspace), range(len(everything)))]
    else:
        commits = [commit(workspace, functools.partial(take, chunk=chunk)) for chunk in _chunks(everything)]
        status = "spooled" if any(done.spooled for done in commits) else "imported"
        batches = [done.result for done in commits]
    entries = [entry for batch in batches for entry in batch.added]
    if status == "imported":
        _archive(workspace, entries)
    superseded = [id for batch in batches for id in batch.superseded]
    skipped = [*(skip for batch in batches for skip in batch.skipped), *contents.skipped]
    return Imported(status, str(path), contents.format, len(entries), entries, superseded, skipped)


def _chunks(everything: Sequence[Parts]) -> Iterator[range]:
    """Yield the places of the drafts that go in one commit."""
    start = size = 0
    for end, each in enumerate(everything, 1):
        size += len(each.draft.entry.text)
        if end - start == PLAN_CHANGES or size > _COMMIT_CHARACTERS or end == len(everything):
            yield range(start, end)
            start, size = end, 0


def _archive(workspace: Workspace, added: list[Entry]) -> None:
    """Put back in the archive what had been moved there by hand. On a branch it stays retired."""
    archived = {
        entry.id: entry.scope for entry in added if (entry.status, entry.reason) == (RETIRED, ARCHIVED)
    }

    def move(entry: Entry) -> tuple[Entry, str] | None:
        return (entry._replace(status=LIVE, reason=None), ARCHIVE) if entry.id in archived else None

    for store in filter(workspace.folds, map(workspace.store, set(archived.values()))):
        with exclusively(workspace, store):
            fold_and_refresh(workspace, store, set(map(base_id, archived)), move=move)


def _placed(workspace: Workspace, draft: Draft, target: _Target) -> Entry:
    """Put the entry in its scope. Like any other, it belongs to the project where it was brought in."""
    entry = draft.entry._replace(scope=target.scope or draft.entry.scope)
    workspace.store(entry.scope)
    if entry.scope == PROJECT and entry.session and (draft.placed or draft.seed):
        entry = entry._replace(session=session_digest(entry.session))
    if entry.scope == PROJECT or target.is_global:
        return entry._replace(project=None, project_keys=())
    if draft.placed or entry.project_keys or entry.status == FORGOTTEN or not workspace.identity:
        return entry
    return entry._replace(project=workspace.identity.name, project_keys=workspace.identity.recorded)


def _id(view: View, in_any_scope: bool, draft: Draft, part: Entry) -> str:
    """Return an id that is the same at every import of this text here, so that a repeat adds nothing."""
    if part.id:
        known = view.get(part.id) if part.scope == PROJECT else None
        is_personal = known.scope == USER if known else draft.placed and part.scope == PROJECT
        return promoted_id(part) if is_personal else part.id
    seed = "\n".join((draft.seed or draft.entry.id, " ".join(part.text.split())))

    def id_from(key: str, scope: str = part.scope) -> str:
        return stable_id(f"{key}\n{scope}\n{seed}", part.text)

    if in_any_scope and view.get(shared := id_from("", PROJECT)):  # the team has imported it
        return shared
    if view.project and part.project_keys == view.project.recorded:
        return id_in_project(view, view.project, id_from)
    return id_from(part.project_keys[0] if part.project_keys else "")
