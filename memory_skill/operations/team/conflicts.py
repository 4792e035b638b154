"""Resolving git's conflicts in memory files, as after two curates. Both sides' entries are kept."""

import os
from pathlib import Path
from typing import NamedTuple

from memory_skill.errors import warn
from memory_skill.index import lookups
from memory_skill.markdown import git_conflicts, master
from memory_skill.store import files, git
from memory_skill.store.store import ARCHIVE, MASTER, PENDING, SECTION_FILES, Store
from memory_skill.text import decode
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.commit import exclusively
from memory_skill.write.folding import fold_and_refresh

_NO_PREVIEWS = master.write_block([], [], {})


class Resolved(NamedTuple):
    resolved: list[Path]
    left: list[Path]  # a master whose conflict is in the person's own text


def conflicted(workspace: Workspace) -> list[Path]:
    """The memory files that hold conflict markers, or that git lists as unmerged."""
    return [store.path(name) for store in workspace.stores() for name in _conflicted(store)]


def resolve(workspace: Workspace) -> Resolved:
    """What git listed as unmerged is staged, so that the merge or rebase can go on."""
    done = Resolved([], [])
    for store in filter(_conflicted, workspace.stores()):
        with exclusively(workspace, store):
            resolved, left = resolve_store(workspace, store)
        done.resolved.extend(resolved)
        done.left.extend(left)
    return done


def resolve_store(workspace: Workspace, store: Store, *, prose_too: bool = False) -> Resolved:
    """The caller holds the lock. `prose_too` keeps both sides of the person's own text in the master."""
    names, unmerged = _conflicted(store), _unmerged(store)
    left = [name for name in names if not _remove_markers(store, name, prose_too)]
    index = workspace.index(store)
    index.refresh()
    if not left:
        before = _signatures(store)
        doubled = lookups.doubled(index)
        fold_and_refresh(workspace, store, stems=doubled)
        unmerged += [name for name, _ in before ^ _signatures(store)] if unmerged else []
    for name in {*unmerged}.difference(left):
        _stage(store, store.path(name))
    return Resolved([store.path(name) for name in names if name not in left], [*map(store.path, left)])


def _stage(store: Store, path: Path) -> None:
    """Stage a resolved file, unless git would filter it. We run no filter, and it may be what encrypts."""
    if git.ask(store.folder, "check-attr", "filter", "--", str(path)).endswith(("unspecified", "unset")):
        git.run(store.folder, "update-index", "--add", "--remove", "--", str(path))
    else:
        warn(f"{path} is resolved, and has a git filter. Stage it yourself with `git add`.")


def _remove_markers(store: Store, name: str, prose_too: bool) -> bool:
    file = files.read(store.path(name))
    text = _with_their_side(file)
    while git_conflicts.has_conflict(text):  # one conflict may stand inside another
        if name == MASTER and (plain := _master_without_conflict(text)):
            text = plain
        elif name == MASTER and not prose_too:
            return False
        else:
            text = git_conflicts.united(text, lambda version: store.parse(name, version))
    if text != file.text:
        files.save(file, text)
    return True


def _with_their_side(file: files.TextFile) -> str:
    """Git writes no markers in what it takes for binary, such as UTF-16. It leaves our side alone there."""
    path = file.path
    ours, theirs = (git.run(path.parent, "cat-file", "blob", f":{stage}:./{path.name}") for stage in (2, 3))
    if not (ours.ok and theirs.ok) or decode(ours.out).split() != decode(file.data or b"").split():
        return file.text
    return f"<<<<<<<\n{_ended(file.text)}=======\n{_ended(decode(theirs.out))}>>>>>>>\n"


def _ended(text: str) -> str:
    return text if text.endswith(("\n", "\r")) else text + "\n"


def _master_without_conflict(text: str) -> str | None:
    """The version that holds all the person's own lines, if there is one. Our block is written afresh."""
    versions = git_conflicts.versions(text)
    own = [{line.strip() for line in master.with_block(each, _NO_PREVIEWS).splitlines()} for each in versions]
    return next((each for each, lines in zip(versions, own, strict=True) if lines >= own[0] | own[1]), None)


def _conflicted(store: Store) -> list[str]:
    marked = [name for name, path in store.sources() if git_conflicts.has_conflict(files.read(path).text)]
    return list(dict.fromkeys([*marked, *_unmerged(store)]))


def _unmerged(store: Store) -> list[str]:
    """These need have no markers, nor exist: git may take a folded fragment for a renamed one."""
    repository = git.Repository.around(store.folder)
    if repository is None:
        return []
    listed = git.run(repository.root, "ls-files", "-z", "--unmerged").out.split(b"\0")[:-1]
    paths = dict.fromkeys(repository.root / os.fsdecode(line.partition(b"\t")[2]) for line in listed)
    return [name for path in paths if (name := _source_name(store, path))]


def _source_name(store: Store, path: Path) -> str | None:
    if path == store.master:
        return MASTER
    if path.parent == store.pending and path.suffix == ".md":
        return PENDING + path.name
    return path.name if path.parent == store.folder and path.name in (*SECTION_FILES, ARCHIVE) else None


def _signatures(store: Store) -> set[tuple[str, files.Signature | None]]:
    return {(name, files.signature(path)) for name, path in store.sources()}
