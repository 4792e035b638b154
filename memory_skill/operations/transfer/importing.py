"""Import: bring in the memory of another tool, of a hand-written file or of an export."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from memory_skill.errors import MemorySkillError, UsageError, warn
from memory_skill.gate.limits import PLAN_CHANGES
from memory_skill.importers import formats, places
from memory_skill.importers.drafts import Draft, SourceContents
from memory_skill.importers.folders import leaves
from memory_skill.importers.parts import Parts, into_parts
from memory_skill.index.view import View
from memory_skill.markdown.ids import base_id, promoted_id, stable_id
from memory_skill.model import ARCHIVED, FORGOTTEN, LIVE, PREFERENCE, PROJECT, RETIRED, USER, Entry
from memory_skill.operations.transfer.import_batch import ImportBatch
from memory_skill.output.lines import plural
from memory_skill.results.transfer import Imported, ImportSource
from memory_skill.store.store import ARCHIVE
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.batch import Batch
from memory_skill.write.commit import commit, exclusively
from memory_skill.write.folding import fold_and_refresh
from memory_skill.write.repeats import session_digest

Progress = Callable[[int, int], None]


def import_path(
    workspace: Workspace,
    path: Path,
    *,
    scope: str | None,
    everywhere: bool,
    dry_run: bool,
    progress: Progress | None = None,
) -> Imported:
    """`scope` None is the user scope, except that an export's entries go back to their own."""
    if scope and workspace.store(scope).scope == PROJECT and everywhere:
        raise UsageError("A global entry lives in the user scope. Leave out --global or --scope.")
    reading = formats.read(path)
    imported = _import(workspace, path, reading, scope, everywhere, dry_run, progress)
    personal = [entry for entry in imported.entries if entry.scope == PROJECT and entry.context == PREFERENCE]
    if personal and scope:
        warn(f"The project gets {plural(len(personal), 'personal preference')}. Read them before you commit.")
    return imported


def sources(workspace: Workspace) -> list[ImportSource]:
    """What other tools remember of this project and this person. Our own files are not among it."""
    paths = [places.claude_memory(workspace.main_tree, workspace.environ, Path.home())]
    paths += [path for path in places.in_project(workspace.root) if not leaves(path, workspace.root)]
    paths += places.for_every_project(workspace.environ, Path.home())
    own = {store.folder for store in workspace.stores() if store.exists()}
    distinct = {Path(os.path.realpath(path)): path for path in paths if os.path.exists(path)}
    found = [_survey(workspace, path) for real, path in distinct.items() if real not in own]
    return [source for source in found if source.entries or source.problem]


def _survey(workspace: Workspace, path: Path) -> ImportSource:
    try:
        reading = formats.read_one(path)
    except (MemorySkillError, OSError) as error:
        is_empty = path.is_dir() and not any(os.scandir(path))
        return ImportSource(str(path), None, 0, 0, None if is_empty else str(error))
    if any(path == store.master for store in workspace.stores()):
        reading = reading._replace(drafts=[draft for draft in reading.drafts if draft.seed])
    new = _import(workspace, path, reading, None, False, True, None).added
    return ImportSource(str(path), reading.format, max(len(reading.drafts), new), new)


def _import(
    workspace: Workspace,
    path: Path,
    reading: SourceContents,
    scope: str | None,
    everywhere: bool,
    dry_run: bool,
    progress: Progress | None,
) -> Imported:
    personal = places.for_every_project(workspace.environ, Path.home())
    everywhere = everywhere or any(os.path.samefile(path, place) for place in personal)
    drafts = [draft._replace(entry=_placed(workspace, draft, scope, everywhere)) for draft in reading.drafts]
    # The user's come first, or one that was promoted and kept would pass for a repeat of its copy.
    drafts.sort(key=lambda draft: draft.entry.scope != USER)
    everything = into_parts(drafts, functools.partial(_id, workspace.view()))

    def take(batch: Batch, start: int, parts: Sequence[Parts]) -> ImportBatch:
        intake = ImportBatch(batch)
        for done, each in enumerate(parts, start + 1):
            intake.take(*each)
            if progress:
                progress(done, len(everything))
        return intake.finish()

    if dry_run:
        status, intakes = "dry-run", [take(Batch(workspace), 0, everything)]
    else:
        commits = [
            commit(workspace, functools.partial(take, start=n, parts=everything[n : n + PLAN_CHANGES]))
            for n in range(0, len(everything), PLAN_CHANGES)
        ]
        status = "spooled" if any(done.spooled for done in commits) else "imported"
        intakes = [done.result for done in commits]
    entries = [entry for intake in intakes for entry in intake.added]
    if status == "imported":
        _archive(workspace, entries)
    superseded = [id for intake in intakes for id in intake.superseded]
    skipped = [*(skip for intake in intakes for skip in intake.skipped), *reading.skipped]
    return Imported(status, str(path), reading.format, len(entries), entries, superseded, skipped)


def _archive(workspace: Workspace, added: list[Entry]) -> None:
    """Put back in the archive what had been moved there by hand. On a branch it stays retired."""
    archived = {
        entry.id: entry.scope for entry in added if (entry.status, entry.reason) == (RETIRED, ARCHIVED)
    }

    def move(entry: Entry) -> tuple[Entry, str] | None:
        return (entry._replace(status=LIVE, reason=None), ARCHIVE) if entry.id in archived else None

    for store in filter(workspace.folds, map(workspace.store, set(archived.values()))):
        with exclusively(workspace, store):
            fold_and_refresh(workspace, store, stems=set(map(base_id, archived)), move=move)


def _placed(workspace: Workspace, draft: Draft, scope: str | None, everywhere: bool) -> Entry:
    """The entry in its scope. Like any other, it belongs to the project where it was brought in."""
    entry = draft.entry._replace(scope=scope or draft.entry.scope)
    workspace.store(entry.scope)
    if entry.scope == PROJECT and entry.session and (draft.placed or draft.seed):
        entry = entry._replace(session=session_digest(entry.session))
    if entry.scope == PROJECT or everywhere:
        return entry._replace(project=None, project_keys=())
    if draft.placed or entry.project_keys or entry.status == FORGOTTEN or not workspace.identity:
        return entry
    return entry._replace(project=workspace.identity.name, project_keys=workspace.identity.recorded)


def _id(view: View, draft: Draft, part: Entry) -> str:
    """The same at every import of this text into this scope and project, so that a repeat adds nothing."""
    if part.id:
        known = view.get(part.id) if part.scope == PROJECT else None
        is_personal = known.scope == USER if known else draft.placed and part.scope == PROJECT
        return promoted_id(part) if is_personal else part.id
    # A project gains keys, as with its first commit, and an earlier import may have used any of them.
    keys = (
        dict.fromkeys((*part.project_keys, *(view.project.matches if view.project else ())))
        if part.project_keys
        else [""]
    )
    seed = "\n".join((part.scope, draft.seed or draft.entry.id, " ".join(part.text.split())))
    ids = [stable_id(f"{key}\n{seed}", part.text) for key in keys]
    return next(filter(view.get, ids), ids[0])
