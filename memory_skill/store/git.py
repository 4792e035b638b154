"""The repository around a folder. What a hook needs is read from files; the rest asks git."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

_PATIENCE = 20  # seconds; listing the root commits of a very large history takes about ten
# Set when a git hook runs us. They would choose another repository, or change what a path means.
_INHERITED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE"),
    *(f"GIT_{style}_PATHSPECS" for style in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
)
# A relative hooks folder or file monitor is a program that the repository's own files supply.
_NO_HELPERS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "log.showSignature=false")
# A committed .gitattributes chooses among the person's diff drivers and filters, and what they are fed.
_DIFFING = ("log", "show", "diff", "diff-index", "diff-tree")
_FILTERING = ("diff", "diff-index", "diff-files", "status", "update-index")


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


def ask(folder: Path, *arguments: str, settings: Sequence[str] = ()) -> str:
    """Return git's answer, or nothing when it has none: memory works without git, and with a broken one."""
    done = run(folder, *arguments, settings=settings)
    return done.out.decode(errors="replace").rstrip("\r\n") if done.ok else ""


def run(
    folder: Path,
    command: str,
    *arguments: str,
    settings: Sequence[str] = (),
    patience: float = _PATIENCE,
    filters: bool = False,
) -> Ran:
    """Run a git command in the repository around `folder`. Every call to git goes through here.

    Git is told which repository that is. Left to search, it would take a committed folder that holds
    `HEAD`, `objects` and `config` for one, and obey that config. No hook, diff driver or filter runs.
    `filters` allows the last, for a repository whose files are all the person's own.
    """
    repository = None if command == "init" else Repository.around(folder)
    options = [] if repository or command == "init" else [f"--git-dir={os.devnull}"]
    if repository and repository.root != folder:
        # At the root git finds `.git` first, and checks who owns it, which it skips when given --git-dir.
        if not (found := run(repository.root, "rev-parse", "--absolute-git-dir", patience=patience)).ok:
            return found
        options = [f"--git-dir={os.fsdecode(found.out.rstrip())}", f"--work-tree={repository.root}"]
    if repository and command in _FILTERING and not filters:
        settings = [*settings, *_no_filters(repository)]
    options += [part for setting in (*_NO_HELPERS, *settings) for part in ("-c", setting)]
    plain = ("--no-textconv", "--no-ext-diff", "--ignore-submodules=dirty") if command in _DIFFING else ()
    return _start(["git", "-C", str(folder), *options, command, *plain, *arguments], patience)


def _no_filters(repository: Repository) -> list[str]:
    """Return the settings that turn off each content filter which the person has defined."""
    keys = repository.ask("config", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process|required)$")
    return [f"{key}=" for key in keys.splitlines()]


def _start(command: list[str], patience: float) -> Ran:
    import subprocess

    environ = {key: value for key, value in os.environ.items() if key not in _INHERITED}
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environ | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"},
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
