"""The repository around a folder. What a hook needs is read from files; the rest asks git."""

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

_PATIENCE = 20  # seconds; listing the root commits of a very large history takes about ten
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")  # set when a git hook runs us


class Ran(NamedTuple):
    ok: bool
    out: bytes
    error: str


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        root = next((f for f in (folder, *folder.parents) if os.path.exists(f / ".git")), None)
        return cls(root) if root else None

    @cached_property
    def git_dir(self) -> Path:
        pointer = _first_line(self.root / ".git")
        return self.root / pointer[8:] if pointer.startswith("gitdir: ") else self.root / ".git"

    @cached_property
    def common_dir(self) -> Path:
        """The same for all worktrees of a repository."""
        return Path(os.path.realpath(self.git_dir / _first_line(self.git_dir / "commondir")))

    @property
    def branch(self) -> str | None:
        """None on a detached HEAD."""
        head = _first_line(self.git_dir / "HEAD")
        if head.endswith("/.invalid"):  # the reftable format keeps HEAD elsewhere
            return self.ask("symbolic-ref", "--quiet", "--short", "HEAD") or None
        return head[16:] if head.startswith("ref: refs/heads/") else None

    def on_default_branch(self, setting: str = "") -> bool:
        """Tried in turn for the default: the setting, origin/HEAD, main, master, a sole branch."""
        branch = self.branch
        if branch is None:
            return not _first_line(self.git_dir / "HEAD")  # a broken .git has no branches to keep apart
        if setting:
            return branch == setting
        listed = self.ask(
            "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes/origin"
        )
        refs = dict(line.partition(" ")[::2] for line in listed.splitlines())
        if head := refs.get("refs/remotes/origin/HEAD"):
            return head == f"refs/remotes/origin/{branch}"
        for name in ("main", "master"):
            if branch == name or f"refs/heads/{name}" in refs or f"refs/remotes/origin/{name}" in refs:
                return branch == name
        fetched = self.ask("config", "--get-all", "remote.origin.fetch")
        if (fetched and "*" not in fetched) or (self.common_dir / "shallow").exists():
            return False  # a clone of one branch, as in CI, does not show the others
        return all(ref == f"refs/heads/{branch}" for ref in refs if ref.startswith("refs/heads/"))

    def ask(self, *arguments: str) -> str:
        return ask(self.root, *arguments)


def ask(folder: Path, *arguments: str) -> str:
    """Git's answer, or nothing when it has none: memory works without git, and with a broken one."""
    done = run(folder, *arguments)
    return done.out.decode(errors="replace").rstrip("\r\n") if done.ok else ""


def run(folder: Path, *arguments: str, patience: float = _PATIENCE) -> Ran:
    """For a caller that needs git's exact bytes, or the reason for a failure."""
    import subprocess

    environ = {key: value for key, value in os.environ.items() if key not in _REDIRECTS}
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environ | {"GIT_OPTIONAL_LOCKS": "0"},
            timeout=patience,
        )
    except OSError as error:
        return Ran(False, b"", f"cannot run git: {error.strerror}")
    except subprocess.TimeoutExpired:
        return Ran(False, b"", f"git gave no answer in {patience:g} s")
    return Ran(done.returncode == 0, done.stdout, done.stderr.decode(errors="replace").strip())


def _first_line(path: Path) -> str:
    try:
        with open(path, "rb") as stream:
            return os.fsdecode(stream.readline(4096)).strip()
    except OSError:
        return ""
