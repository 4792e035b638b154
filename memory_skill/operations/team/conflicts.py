"""Resolving conflicts in memory files, by entry: git's, and the copies that a sync tool leaves."""

import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from memory_skill.errors import warn
from memory_skill.index import lookups
from memory_skill.markdown import git_conflicts
from memory_skill.markdown.cleanup import split_lines
from memory_skill.markdown.edit import line_ending
from memory_skill.markdown.three_way import without_entries
from memory_skill.model import PROJECT
from memory_skill.operations.team.merge_roster import merge_members
from memory_skill.store import files, git
from memory_skill.store.copies import conflict_copies
from memory_skill.store.git_batch import Objects
from memory_skill.store.merge_driver import merge_source
from memory_skill.store.store import ARCHIVE, MASTER, PENDING, SECTION_FILES, Store
from memory_skill.text import Encoding
from memory_skill.workspace.workspace import Workspace
from memory_skill.write import roster
from memory_skill.write.commit import exclusively
from memory_skill.write.folding import fold_and_refresh

_MEMBERS = f"{roster.FOLDER}/"
_PATHS_AT_ONCE = 100  # keeps git's command line short enough for Windows

Stages = dict[int, str]  # git's versions of an unmerged file: 1 is the ancestor, 2 ours, 3 theirs


class Resolved(NamedTuple):
    resolved: list[Path]
    left: list[Path]  # a master, or a copy of it, whose conflict is in the person's own text


def conflicted(workspace: Workspace) -> list[Path]:
    """Return the memory files that hold conflict markers, or that git lists as unmerged."""
    return [store.path(name) for store in workspace.stores() for name in _conflicted(store)]


def resolve(workspace: Workspace) -> Resolved:
    """Resolve every conflict, and stage what git listed as unmerged, so that its merge can go on."""
    done = Resolved([], [])
    for store in workspace.stores():
        if _conflicted(store) or conflict_copies(store):
            with exclusively(workspace, store):
                resolved, left = resolve_store(workspace, store)
            done.resolved.extend(resolved)
            done.left.extend(left)
    return done


def resolve_store(workspace: Workspace, store: Store, *, prose_too: bool = False) -> Resolved:
    """Resolve one store, whose lock the caller holds. `prose_too` keeps both sides of the master's prose."""
    names, unmerged = _conflicted(store), _unmerged(store)
    with closing(Objects(store.folder)) as objects:
        left = [n for n in names if not _resolve(store, n, _stages(objects, unmerged.get(n, {})), prose_too)]
    before = _signatures(store)
    copies = {path: _take_in(store, name, path) for name, path in conflict_copies(store)}
    index = workspace.index(store)
    index.refresh()
    if not left and (workspace.folds(store) or not store.fragments()):
        fold_and_refresh(workspace, store, lookups.doubled(index))
    if unmerged:
        changed = {*unmerged, *(name for name, _ in before ^ _signatures(store))}
        _stage(store, sorted(str(store.path(name)) for name in changed.difference(left)))
    outcomes = {store.path(name): name not in left for name in names} | copies
    return Resolved([path for path in outcomes if outcomes[path]], [p for p in outcomes if not outcomes[p]])


def _resolve(store: Store, name: str, stages: Stages, prose_too: bool) -> bool:
    """Save the merge of a file's versions. Returns False, and saves nothing, if it is the person's to do."""
    file = files.read(store.path(name))
    text = file.text
    sides = _gits_sides(store, name, text, stages)
    while sides or git_conflicts.has_conflict(text):  # one conflict may stand inside another
        versions = (stages.get(1, git_conflicts.ancestor(text)), *(sides or git_conflicts.versions(text)))
        sides = None
        if name.startswith(_MEMBERS):
            text = merge_members(*versions)
            continue
        text, disputed, prose_conflicts = merge_source(name, *versions)
        if name == MASTER and prose_conflicts and not prose_too:
            return False
        if disputed:
            warn(f"Both sides changed {', '.join(disputed)} in {file.path}, and each new wording was kept.")
    if name.startswith(_MEMBERS) and not text:
        files.remove(file.path)
    elif text != file.text:
        files.save(file, text)
    return True


def _gits_sides(store: Store, name: str, text: str, stages: Stages) -> tuple[str, str] | None:
    """Return our version and theirs as git has them, unless someone has written to the file since.

    They are better than the file's: git may have joined the lines of two entries that share some. It writes
    no markers at all when one side deleted the file, or when it takes it for binary, as it does UTF-16.
    """
    sides = [stages[stage] for stage in (2, 3) if stage in stages]
    if git_conflicts.has_conflict(text):
        known = {"", *(line for version in stages.values() for line in split_lines(version))}
        is_untouched = all(known.issuperset(split_lines(side)) for side in git_conflicts.versions(text))
    else:
        is_untouched = bool(sides) and sides[0].split() == text.split()
    if is_untouched and len(sides) == 2:
        newline = line_ending(text)
        return newline.join(split_lines(sides[0])), sides[1]
    if is_untouched and 1 in stages and name != MASTER:
        return text, "" if name.startswith(_MEMBERS) else without_entries(store.parse(name, stages[1]))
    return None


def _take_in(store: Store, name: str, path: Path) -> bool:
    """Merge a conflict copy into its file, and delete it. With no ancestor to go by, nothing is removed."""
    file, copy = files.read(store.path(name)), files.read(path)
    merged = merge_source(name, "", file.text, copy.text)
    if name == MASTER and merged.prose_conflicts:
        return False
    files.save(file, merged.text)
    files.remove(path)
    return True


def _stage(store: Store, paths: list[str]) -> None:
    """Stage resolved files, but none that git would filter. We run no filter, and it may be what encrypts."""
    for start in range(0, len(paths), _PATHS_AT_ONCE):
        batch = paths[start : start + _PATHS_AT_ONCE]
        filters = git.ask(store.folder, "check-attr", "-z", "filter", "--", *batch).split("\0")[2::3]
        plain = [
            path for path, value in zip(batch, filters, strict=False) if value in ("unspecified", "unset")
        ]
        git.run(store.folder, "update-index", "--add", "--remove", "--", *plain)
        for path in (path for path in batch if path not in plain):
            warn(f"{path} is resolved, and has a git filter. Stage it yourself with `git add`.")


def _conflicted(store: Store) -> list[str]:
    members = roster.member_files(store) if store.scope == PROJECT else []
    named: Iterable[tuple[str, Path]] = (
        *store.sources(),
        *((_MEMBERS + path.name, path) for path in members),
    )
    marked = [name for name, path in named if git_conflicts.has_conflict(files.read(path).text)]
    return list(dict.fromkeys([*marked, *_unmerged(store)]))


def _unmerged(store: Store) -> dict[str, dict[int, str]]:
    """Return git's object ids for each unmerged file, by stage. The file need have no markers, nor exist."""
    repository = git.Repository.around(store.folder)
    listed = git.run(repository.root, "ls-files", "-z", "--unmerged").out if repository else b""
    found: dict[str, dict[int, str]] = {}
    for line in os.fsdecode(listed).split("\0")[:-1]:
        about, _, path = line.partition("\t")
        _, id, stage = about.split()
        if repository and (name := _name_of(store, repository.root / path)):
            found.setdefault(name, {})[int(stage)] = id
    return found


def _stages(objects: Objects, ids: dict[int, str]) -> Stages:
    contents = {stage: objects.content(id) or b"" for stage, id in ids.items()}
    return {stage: Encoding.of(data).decode(data) for stage, data in contents.items()}


def _name_of(store: Store, path: Path) -> str | None:
    if path == store.master:
        return MASTER
    if path.parent.parent == store.folder and path.suffix == ".md":
        folder = f"{path.parent.name}/"
        return folder + path.name if folder in (PENDING, _MEMBERS) else None
    return path.name if path.parent == store.folder and path.name in (*SECTION_FILES, ARCHIVE) else None


def _signatures(store: Store) -> set[tuple[str, files.Signature | None]]:
    return {(name, files.signature(path)) for name, path in store.sources()}
