"""Whether a user-scope entry was learned in this project. docs/projects.md states the rule.

An entry belongs to the checkout that it was learned in, and to every checkout of the same remote. A first
commit alone proves little, since all that is made from one template shares it.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from memory_skill.store import git
from memory_skill.store.checkouts import Checkout, Checkouts, Remote, own_key, path_key
from memory_skill.store.location import Location

_MOST_CLONES_OF_CLONES = 4  # two working trees may each be the other's remote


class Identity:
    """A project without git, which is known by its folder alone.

    `within` is the repository around the working folder, where that is not the project's.
    """

    def __init__(self, location: Location, within: "Identity | None" = None) -> None:
        self._location = location
        self._within = within
        self._decided: dict[tuple[str, ...], bool] = {}

    @property
    def name(self) -> str:
        """What the project is called. It decides nothing: two projects may share one."""
        return self._location.root.name

    @cached_property
    def recorded(self) -> tuple[str, ...]:
        """The keys that a new entry carries. The first release knows all but the `p` and the last."""
        return path_key(self._location.root), own_key(self._location.root)

    @cached_property
    def matches(self) -> tuple[str, ...]:
        """The keys by which the first release knew this project. One of them is enough for its entries."""
        return (*self._first_release_keys(), *(self._within.matches if self._within else ()))

    def owns(self, keys: Sequence[str]) -> bool:
        """Whether an entry that carries these keys was learned in this project."""
        if (keys := tuple(keys)) not in self._decided:
            by_kind = {key[:1]: key for key in keys}
            self._decided[keys] = self._owns(by_kind) if "i" in by_kind else bool({*keys} & {*self.matches})
        return self._decided[keys]

    def _first_release_keys(self) -> Sequence[str]:
        return [] if self._location.is_unmarked else [path_key(self._location.root)]

    def _owns(self, keys: dict[str, str]) -> bool:
        return keys["i"] in self._folders

    @cached_property
    def _folders(self) -> set[str]:
        """The root's key. With nothing to mark the root, any folder above may be the project."""
        root = self._location.root
        return set(map(own_key, (root, *root.parents) if self._location.is_unmarked else (root,)))


class RepositoryIdentity(Identity):
    """A project in git. In a submodule, what was learned in other checkouts of that holds as well."""

    def __init__(
        self, location: Location, repository: git.Repository, checkouts: Checkouts, within: Identity | None
    ) -> None:
        super().__init__(location, within)
        self._repository = repository
        self._checkouts = checkouts

    @property
    def name(self) -> str:
        common = self._repository.common_dir
        return common.parent.name if common.name == ".git" else common.name.removesuffix(".git")

    @cached_property
    def recorded(self) -> tuple[str, ...]:
        first = self._here.first_commit or path_key(self._repository.common_dir)
        remote = self._origin(self._here)
        return (first, *(filter(None, remote[:2]) if remote else ()), self._here.keys[0])

    def _first_release_keys(self) -> Sequence[str]:
        folders = map(path_key, (self._repository.common_dir, self._repository.root))
        return [*self._here.first_commits, *(remote.key for remote in self._here.remotes), *folders]

    def _owns(self, keys: dict[str, str]) -> bool:
        if keys["i"] in self._names or keys.get("r") in self._names:
            return True
        if self._within and self._within._owns(keys):
            return True
        commits = self._here.first_commits
        if commits and keys.get("c", commits[0]) not in commits:
            return False
        if noted := self._checkouts.last_seen(keys["i"]):
            return self._is_same_as(noted)
        # It was learned on another machine, so its keys are all that is known.
        remote = Remote(keys["r"], keys.get("p", ""), "") if "r" in keys else None
        return keys.get("c") in commits and (remote is None or self._was_or_mirrors(remote))

    def _is_same_as(self, noted: Checkout) -> bool:
        """Whether another checkout is of this project, by the remote that it has now."""
        standing = self._checkouts.at(noted.root)
        if standing and noted.keys[0] not in standing.keys:
            standing = None
        there = standing or noted
        remote = self._origin(there)
        if (remote.key if remote else self._lineage(there)[-1].keys[0]) in self._names:
            return True
        if set(there.first_commits).isdisjoint(self._here.first_commits):
            return False
        if remote and (self._was_or_mirrors(remote) or self._origin(self._here)):
            return self._was_or_mirrors(remote)
        if standing is None:  # it may have become this one, by a move to another disk
            return remote is None
        # A copy without a remote is the same project until it has commits of its own.
        head = git.ask(Path(there.root), "rev-parse", "--verify", "HEAD")
        return git.run(self._repository.root, "cat-file", "-e", head).ok

    def _was_or_mirrors(self, remote: Remote) -> bool:
        """Whether this checkout once had that remote, or has it under another host's name."""
        hostless = {each.hostless for checkout in self._lineage(self._here) for each in checkout.remotes}
        return remote.key in self._here.former_remotes or remote.hostless in hostless - {""}

    def _origin(self, checkout: Checkout) -> Remote | None:
        """Return the server that a checkout comes from, through any working trees that it was cloned from."""
        return next(iter(self._lineage(checkout)[-1].remotes), None)

    def _lineage(self, checkout: Checkout) -> list[Checkout]:
        """Return the checkout, the working tree that it was cloned from, and so on."""
        found = [checkout]
        for _ in range(_MOST_CLONES_OF_CLONES):
            source = self._checkouts.at(found[-1].remotes[0].folder) if found[-1].remotes else None
            if source is None or source in found:
                break
            found.append(source)
        return found

    @cached_property
    def _here(self) -> Checkout:
        return self._checkouts.of(self._repository)

    @cached_property
    def _names(self) -> set[str]:
        """The keys of this checkout, of those that it was cloned from, and of all their remotes."""
        lineage = self._lineage(self._here)
        return {key for each in lineage for key in (*each.keys, *(remote.key for remote in each.remotes))}


def identify(location: Location, checkouts: Checkouts) -> Identity:
    """Return the identity of the project at a location. Nothing is read until it is asked something."""
    within = None
    if (nearest := location.nearest) and nearest is not location.owner:
        within = RepositoryIdentity(location, nearest, checkouts, None)
    if location.owner:
        return RepositoryIdentity(location, location.owner, checkouts, within)
    return Identity(location, within)
