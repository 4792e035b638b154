"""The methods of `Memory` for people who share it: anchors, checks, the roster and sync."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from memory_skill.api.base import Base
from memory_skill.model import BOTH, PROJECT, Problem

if TYPE_CHECKING:
    from memory_skill.results.entries import Verified
    from memory_skill.results.team import Area, Member, RosterChange, Synced


class Team(Base):
    def verify(self, id: str, *, files: str | Sequence[str] | None = None) -> Verified:
        """Confirm that an entry holds for today's code. `files` replace its citations."""
        from memory_skill.operations.entries.verify import verify

        return self._run(lambda w: verify(w, id, files))

    def areas(self, *names: str | os.PathLike[str], branch: bool = False, scope: str = BOTH) -> Area:
        """What is known about these paths or topics; with `branch`, about what this branch changes."""
        from memory_skill.operations.team.areas import areas

        return self._run(lambda w: areas(w, [os.fspath(name) for name in names], scope, branch=branch))

    def check(self, *, base: str | None = None, scope: str = BOTH) -> list[Problem]:
        """Stale entries, disputes and faults in the files; with `base`, those that the diff brings."""
        from memory_skill.operations.diagnose.check.findings import check

        return self._run(lambda w: check(w, scope, base))

    def members(self) -> list[Member]:
        """The project's roster. While it is empty, anyone may correct or remove any entry."""
        from memory_skill.write.roster import read_roster

        return self._run(lambda w: read_roster(w.store(PROJECT)).members)

    def join(self) -> RosterChange:
        """Add your git identity to the roster. The first to join is its admin."""
        from memory_skill.operations.team.members import join

        return self._run(join)

    def add_member(self, name: str, *, email: str = "", admin: bool = False) -> RosterChange:
        from memory_skill.operations.team.members import add_member

        return self._run(lambda w: add_member(w, name, email, admin))

    def remove_member(self, name: str) -> RosterChange:
        from memory_skill.operations.team.members import remove_member

        return self._run(lambda w: remove_member(w, name))

    def set_admin(self, name: str, admin: bool = True) -> RosterChange:
        from memory_skill.operations.team.members import set_admin

        return self._run(lambda w: set_admin(w, name, admin))

    def sync(self, remote: str | os.PathLike[str] | None = None) -> Synced:
        """Exchange the user scope with a private git remote, which is remembered. Offline is no error."""
        from memory_skill.operations.team.sync import sync

        return self._run(lambda w: sync(w, None if remote is None else os.fspath(remote)))
