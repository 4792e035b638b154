"""Which project a working folder is in. docs/projects.md states the rule."""

import contextlib
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memory_skill import config
from memory_skill.errors import ConfigError
from memory_skill.store import git, places
from memory_skill.store.foreign import holds_store

_MOST_FOLDERS_SEARCHED = 100  # at each of two levels, for a repository; this is on a hook's path
_MOST_WORKING_TREES = 32  # each is searched for .env files, on a hook's path too


class Location(NamedTuple):
    root: Path
    why: str
    repository: git.Repository | None = None  # the one that holds the root's files
    owner: git.Repository | None = None  # the same, unless that is a home folder with many projects in it
    nearest: git.Repository | None = None  # around the working folder: it may be a submodule, or the home
    is_unmarked: bool = False  # neither git nor a file of ours says that this is the root

    def is_project(self) -> bool:
        """Whether what is learned here stays here. Anywhere else it is global."""
        if not self.is_unmarked or self.nearest:
            return True
        return self.root != places.absolute("~") and _holds_repositories(self.root)

    def env_folders(self) -> list[Path]:
        """Return where .env files may be: the root, in each working tree, and the tops of those trees."""
        found, repository = [self.root], self.nearest
        while repository:
            trees = repository.working_trees[:_MOST_WORKING_TREES]
            if self.root.is_relative_to(repository.root):
                found += [tree / self.root.relative_to(repository.root) for tree in trees]
            found += trees
            repository = repository.superproject
        return list(dict.fromkeys(found))

    def is_same_project(self, other: "Location") -> bool:
        """Whether both are in one repository, in any of its worktrees, or else have one root."""
        if self.owner and other.owner:
            return self.owner.common_dir == other.owner.common_dir
        return self.root == other.root


def locate(start: Path, user_scope: Path, user_config: Path) -> Location:
    """Walk up from a folder to our files or to the top of its repository, and on out of a submodule."""
    nearest = repository = git.Repository.around(start)
    home = places.absolute("~")

    def marked_below(top: Path | None, *, inclusive: bool = True) -> Path | None:
        way = [
            f for f in (start, *start.parents) if top is None or top in f.parents or (inclusive and f == top)
        ]
        return _marked(way, user_scope, user_config)

    if repository and home in start.parents and home.is_relative_to(repository.root):
        # A repository of dotfiles. What it does not track is no part of it.
        root = marked_below(home, inclusive=False)
        is_tracked = bool(repository.ask("ls-files", "--", git.literal(str(root or start))))
        if root or not is_tracked:
            return _plain(start, root)._replace(
                repository=repository if is_tracked else None, nearest=nearest
            )
    while repository:
        if root := marked_below(repository.root):
            return Location(root, "the nearest folder with memory files", repository, repository, nearest)
        if (outer := repository.superproject) is None or home.is_relative_to(outer.root):
            why = "the git root" if repository is nearest else "the git root above this submodule"
            return Location(repository.root, why, repository, repository, nearest)
        repository = outer
    return _plain(start, marked_below(None))


def _plain(start: Path, root: Path | None) -> Location:
    if root:
        return Location(root, "the nearest folder with memory files")
    return Location(start, "the working folder", is_unmarked=True)


def _marked(way: list[Path], user_scope: Path, user_config: Path) -> Path | None:
    """Return the first folder on the way up that has our files, or the one above whose files those are."""
    for number, folder in enumerate(way):
        if user_scope in (folder, folder / "memory") or not places.has_our_files(folder):
            continue
        above = [] if os.path.exists(folder / config.FILE_NAME) else way[number + 1 :]
        return next((root for root in above if _keeps_memory_in(root, folder, user_config)), folder)
    return None


def _keeps_memory_in(root: Path, folder: Path, user_config: Path) -> bool:
    """Whether the settings at `root` put its memory or its master in the folder, as `docs/memory` does."""
    own = root / config.FILE_NAME
    try:
        settings = config.load_settings(user_config, None if own.is_symlink() else own)
    except ConfigError:  # they may, unless the folder has all that a project has. Then the fault is told.
        return not (holds_store(folder / "memory") and os.path.exists(folder / "MEMORY.md"))
    memory, master = (Path(os.path.normpath(root / path)) for path in (settings.memory_dir, settings.master))
    if memory == folder:
        return holds_store(folder)
    return memory == folder / "memory" or master == folder / "MEMORY.md"


def _holds_repositories(folder: Path) -> bool:
    children = list(islice(_folders_in(folder), _MOST_FOLDERS_SEARCHED))
    below = islice((each for child in children for each in _folders_in(child)), _MOST_FOLDERS_SEARCHED)
    return any(os.path.exists(os.path.join(each, ".git")) for level in (children, below) for each in level)


def _folders_in(folder: Path | str) -> Iterator[str]:
    with contextlib.suppress(OSError), os.scandir(folder) as items:
        yield from (item.path for item in items if item.name[0] != "." and item.is_dir())
