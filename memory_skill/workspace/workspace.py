"""Everything that one call works with: settings, the two scopes, and their indexes."""

import os
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memory_skill import config
from memory_skill.agents import calling_agent
from memory_skill.beliefs.decay import decayed
from memory_skill.errors import ConfigError, LimitError, NotReadyError, StoreError, UsageError, warn
from memory_skill.index.index import Index
from memory_skill.index.view import View
from memory_skill.model import BOTH, PROJECT, ROOT, USER, Entry
from memory_skill.store import git, identity, places
from memory_skill.store.store import Store

if TYPE_CHECKING:
    from memory_skill.workspace.anchored import Anchors
    from memory_skill.workspace.marks import Marks


class Workspace:
    """The settings, stores and indexes of one call, in one thread. Nothing outside changes it.

    `deadline` (of `time.monotonic`) bounds the work of indexing. Without `use_cache` the indexes are built in
    memory, and without `use_roots` the read-only roots are left out. `secrets` stand in for those of the
    project's .env files.
    """

    def __init__(
        self,
        start: Path,
        home: Path | None,
        environ: Mapping[str, str],
        *,
        today: str | None = None,
        deadline: float | None = None,
        use_cache: bool = True,
        use_roots: bool = True,
        secrets: frozenset[str] | None = None,
    ) -> None:
        if not start.is_dir():
            raise UsageError(f"{start} is not a folder. Give the project's folder, or one inside it.")
        self.start = start
        self.environ = environ
        self.today = today or time.strftime("%Y-%m-%d")
        self.deadline = deadline
        self._use_cache = use_cache
        self._use_roots = use_roots
        self._secrets = secrets
        self._indexes: dict[Store, Index] = {}

        self.home, home_why = places.user_folder(home, environ)
        self.repository = git.Repository.around(start)
        git_root = self.repository.root if self.repository else None
        self.root, root_why = places.project_root(start, git_root, self.home)
        in_project = self.home not in (self.root, self.root / "memory")

        moved = environ.get("MEMORY_SKILL_CONFIG_PATH")
        self.user_config = places.absolute(moved) if moved else self.home / config.FILE_NAME
        self.project_config = self.root / config.FILE_NAME
        own_config = in_project and not self.project_config.is_symlink()
        self.settings = config.load_settings(self.user_config, self.project_config if own_config else None)

        self.private = places.private_folders(environ, git_root)
        self.user = Store(USER, self.home, self.home / "MEMORY.md", why=home_why, private=self.private)
        self.project = self._project_store(git_root or self.root, root_why) if in_project else None

    def stores(self, scope: str = BOTH) -> list[Store]:
        """The user's comes first."""
        if scope not in (USER, PROJECT, BOTH):
            raise UsageError(f"The scope must be user, project or both, not {scope!r}.")
        return [store for store in (self.user, self.project) if store and scope in (store.scope, BOTH)]

    def store(self, scope: str) -> Store:
        """The store that a write to `scope` goes to."""
        if scope == USER:
            return self.user
        if scope == ROOT:
            raise UsageError(
                "That entry is in a read-only root. Edit its file, which `memory-skill show ID` names, "
                "or correct it with `memory-skill remember --supersedes ID`."
            )
        if scope != PROJECT:
            raise UsageError(f"A write goes to the user or the project scope, not to {scope!r}.")
        if self.project is None:
            raise UsageError(f"{self.start} is not in a project. Go to one, or name it with --path.")
        return self.project

    def index(self, store: Store) -> Index:
        """The store's index, brought up to date on first use."""
        if store not in self._indexes:
            cached = self._use_cache and (store.exists() or any(store.sources()))
            self._indexes[store] = Index(store, self.cache / f"{store.key}.sqlite" if cached else None)
            self._indexes[store].refresh(self.deadline)
            for problem in store.skipped.values():
                warn(problem.message)
        return self._indexes[store]

    def view(self, scope: str = BOTH) -> View:
        stores = self.stores(scope)
        return View(
            user=self.index(self.user),
            indexes=[self.index(store) for store in stores] + (self._root_indexes() if scope == BOTH else []),
            project_keys=lambda: self.identity.matches if self.identity else (),
            aliases=self.settings.aliases,
            today=self.today,
            mark=self._mark,
        )

    def refresh(self) -> bool:
        """Catch up with other writers. Returns whether there was anything to catch up with."""
        return any([index.refresh() for index in self._indexes.values()])  # noqa: C419 (refresh them all)

    def close(self, *, discard: bool = False) -> None:
        for index in self._indexes.values():
            if discard:
                index.discard()
            index.close()
        self._indexes.clear()

    def folds(self, store: Store) -> bool:
        """Off the default branch a project write stays a fragment, so that pull requests do not conflict."""
        return store.scope == USER or self._on_default_branch

    def git_setting(self, name: str) -> str:
        """Return one of git's settings as it holds here, or nothing."""
        return git.ask(self.repository.root if self.repository else self.start, "config", name)

    @cached_property
    def cache(self) -> Path:
        return places.cache_folder(self.environ)

    @cached_property
    def state(self) -> Path:
        return places.state_folder()

    @cached_property
    def roots(self) -> list[Store]:
        """The read-only roots, nearest first."""
        if not (self._use_roots and (self.settings.roots or self.environ.get("MEMORY_SKILL_DIRS"))):
            return []
        from memory_skill.importers.roots import open_roots

        return open_roots(
            self.settings.roots,
            self.environ,
            project=self.root,
            main_tree=self.main_tree,
            taken=[store.folder for store in self.stores()],
            warn=warn,
        )

    @property
    def main_tree(self) -> Path:
        """The repository's first worktree, by which other tools know the project."""
        if self.repository is None:
            return self.root
        common = self.repository.common_dir
        return common.parent if common.name == ".git" else self.repository.root

    @cached_property
    def identity(self) -> identity.Identity | None:
        """None outside any project: a folder with no git, memory files or settings file."""
        if self.project is None:
            return None
        if self.repository:
            return identity.of_repository(self.repository, self.cache)
        marked = self.project.exists() or self.project_config.exists()
        return identity.of_folder(self.root) if marked else None

    @cached_property
    def author(self) -> str | None:
        return self.environ.get("GIT_AUTHOR_NAME") or self.git_setting("user.name") or None

    @cached_property
    def caller(self) -> tuple[str | None, str | None]:
        """The agent whose shell this is, and its session."""
        return calling_agent(self.environ)

    @cached_property
    def known_secrets(self) -> frozenset[str]:
        """The secret values of the project's .env files."""
        if self._secrets is not None:
            return self._secrets
        from memory_skill.gate.dotenv import secret_values

        roots = {self.root, self.repository.root if self.repository else self.root}
        return frozenset().union(*map(secret_values, roots))

    @cached_property
    def marks(self) -> "Marks":
        from memory_skill.workspace.marks import Marks

        return Marks(lambda: self.anchors, lambda scope: self.index(self.store(scope)))

    @cached_property
    def anchors(self) -> "Anchors":
        """What judges citations against the project's files as they are."""
        from memory_skill.anchors.tree import Tree
        from memory_skill.workspace.anchored import Anchors

        paths = [path for store in self.stores() for path in (store.folder, store.master)]
        ours = [path.relative_to(self.root).as_posix() for path in paths if self.root in path.parents]
        tree = Tree(self.root, self.repository.root if self.repository else None, ours, self.deadline)
        # A plain folder becomes a project with its first memory file, and keeps this identity then.
        return Anchors(tree, self.cache, lambda: self.identity or identity.of_folder(self.root))

    @cached_property
    def _on_default_branch(self) -> bool:
        if self.repository is None or not self.settings.fragments:
            return True
        return self.repository.on_default_branch(self.settings.default_branch)

    def _root_indexes(self) -> list[Index]:
        """A root that cannot be read, or not in time, must not keep anyone from their own memory."""
        for root in list(self.roots):
            try:
                self.index(root)
            except (OSError, LimitError, NotReadyError, StoreError) as error:
                warn(f"The root {root.folder} is not searched: {error}")
                self.roots.remove(root)
                if index := self._indexes.pop(root, None):
                    index.close()
        return [self.index(root) for root in self.roots]

    def _mark(self, entry: Entry) -> Entry:
        entry = decayed(entry, self.today)
        return self.marks.on(entry) if entry.live and (entry.files or entry.supersedes) else entry

    def _project_store(self, boundary: Path, why: str) -> Store:
        folder, master = self._within_root("memory_dir"), self._within_root("master")
        if places.is_about_ram(master):
            why += f"; {master.name} is about something else, so the master is in {folder.name}/"
            master = folder / "MEMORY.md"
        return Store(PROJECT, folder, master, why=why, boundary=boundary, private=self.private)

    def _within_root(self, setting: str) -> Path:
        path = Path(os.path.normpath(self.root / getattr(self.settings, setting)))
        inside = self.root in path.parents and ".git" not in (
            part.lower() for part in path.relative_to(self.root).parts
        )
        if not inside or (setting == "master" and path.suffix != ".md"):
            what = "a Markdown file" if setting == "master" else "a folder"
            raise ConfigError(f'"{setting}" in {config.FILE_NAME} must name {what} inside {self.root}.')
        return path
