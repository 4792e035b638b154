"""The project's memory as it stood at a commit."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory_skill import config
from memory_skill.errors import StoreError, UsageError
from memory_skill.gate.limits import FILE_BYTES
from memory_skill.model import PROJECT
from memory_skill.store import git
from memory_skill.store.git_batch import Objects
from memory_skill.workspace.workspace import Workspace


class Base(NamedTuple):
    tip: str  # the commit that the reference names
    fork: str  # where HEAD left it


def find_base(workspace: Workspace, reference: str) -> Base | None:
    """Find where HEAD left a reference. None for HEAD before the first commit, when everything is new."""
    if workspace.repository is None:
        raise UsageError(
            f"{workspace.start} is not in a git repository, so there is no base to compare with."
        )
    if workspace.repository.refusal:
        raise StoreError(workspace.repository.refusal)
    ask = workspace.repository.ask
    tip = ask("rev-parse", "--quiet", "--verify", "--end-of-options", f"{reference}^{{commit}}")
    if not tip and reference == "HEAD":
        return None
    if not tip:
        raise UsageError(f"Git knows no commit {reference!r}. Fetch it first; in CI, use fetch-depth: 0.")
    if fork := ask("merge-base", tip, "HEAD"):
        return Base(tip, fork)
    header = ask("cat-file", "commit", "HEAD").partition("\n\n")[0]
    if f"parent {tip}" in header.splitlines():  # a shallow clone hides the parents of its one commit
        return Base(tip, tip)
    raise UsageError(
        f"{reference} and HEAD share no history here. In a shallow clone, run git fetch --unshallow; "
        "in CI, use fetch-depth: 0."
    )


@contextlib.contextmanager
def workspace_at(workspace: Workspace, commit: str, *, only: str = "") -> Iterator[Workspace]:
    """Open a workspace on a temporary copy of the commit's settings and memory files.

    `only` names the one folder of the store that is needed.
    """
    with tempfile.TemporaryDirectory(prefix="memory-skill-") as temporary:
        root = Path(os.path.realpath(temporary))
        (root / config.FILE_NAME).write_text("{}")  # marks the root, should the commit have no settings
        _copy(workspace, commit, [config.FILE_NAME], root)
        past = Workspace(
            root,
            workspace.home,
            workspace.environ,
            today=workspace.today,
            use_cache=False,
            secrets=workspace.known_secrets,
        )
        paths = memory_paths(past)
        _copy(workspace, commit, [f"{paths[0]}/{only}"] if only else paths, root)
        with contextlib.closing(past):
            yield past


def memory_paths(workspace: Workspace) -> list[str]:
    """Return the project's memory folder and master, from its root."""
    store = workspace.store(PROJECT)
    return [path.relative_to(workspace.root).as_posix() for path in (store.folder, store.master)]


def _copy(workspace: Workspace, commit: str, paths: list[str], root: Path) -> None:
    """Write the commit's plain files at these paths under `root`. No link of the commit's is followed."""
    listed = git.run(workspace.root, "ls-tree", "-r", "-z", "-l", commit, "--", *map(git.literal, paths)).out
    with contextlib.closing(Objects(workspace.root)) as objects:
        for line in listed.split(b"\0")[:-1]:
            about, _, name = os.fsdecode(line).partition("\t")
            mode, _, blob, size = about.split()
            target = Path(os.path.normpath(root / name))
            is_ours = target.suffix in (".md", ".json") or name.endswith("pending/.gitignore")
            if mode.startswith("100") and is_ours and root in target.parents:
                target.parent.mkdir(parents=True, exist_ok=True)
                is_huge = size.isdigit() and int(size) > FILE_BYTES  # its size is enough to have it refused
                target.write_bytes(b"" if is_huge else objects.content(blob) or b"")
                if is_huge:
                    os.truncate(target, FILE_BYTES + 1)
