"""The methods of `Memory` that store, change and remove entries."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from memory_skill.api.base import Base
from memory_skill.model import BOTH, USER

if TYPE_CHECKING:
    from memory_skill.results.entries import Applied, Forgotten, Promoted, Retracted, Saved, Screened
    from memory_skill.results.upkeep import Curated, Migrated

    Names = str | Sequence[str] | None


class Writing(Base):
    def remember(
        self,
        text: str,
        *,
        section: str | None = None,
        scope: str = USER,
        entities: Names = None,
        context: str | None = None,
        outcome: str | None = None,
        evidence: Names = None,
        causes: Names = None,
        caused_by: Names = None,
        enables: Names = None,
        prevents: Names = None,
        confidence: float | str | None = None,
        sources: int | None = None,
        date: str | datetime.date | None = None,
        files: Names = None,
        kind: str | None = None,
        topic: str | None = None,
        tags: Mapping[str, str] | None = None,
        pin: bool | None = None,
        is_global: bool = False,
        supersedes: Names = None,
        title: str | None = None,
        when: Names = None,
        before: Names = None,
        expires: str | datetime.date | None = None,
        derived_from: Names = None,
        agent: str | None = None,
        session: str | None = None,
    ) -> Saved:
        """Store `text` exactly as given: by default an experience in the user scope, with suggested entities.

        Raises `RefusedError` for a secret or a text past the limit. A true repeat is no error: the status
        is then "duplicate", and the entry is the existing one.
        """
        given = {
            name: value for name, value in locals().items() if name not in ("self", "scope", "is_global")
        }
        from memory_skill.operations.entries.remember import remember

        return self._run(lambda w: remember(w, given, scope=scope, everywhere=is_global))

    def retract(self, id: str, reason: str) -> Retracted:
        """Record that an entry was wrong. To say what is right instead, remember with `supersedes`."""
        from memory_skill.operations.entries.retract import retract

        return self._run(lambda w: retract(w, id, reason))

    def forget(self, *ids: str | Sequence[str], scope: str = BOTH, now: bool = False) -> Forgotten:
        """Remove the entries' text from every file of ours. On a branch that takes `now`, or a fold."""
        from memory_skill.operations.entries.forget import forget

        named = [id for given in ids for id in ([given] if isinstance(given, str) else given)]
        return self._run(lambda w: forget(w, named, scope, now=now))

    def promote(self, id: str, *, keep: bool = False, force: bool = False) -> Promoted:
        """Move an entry from the user scope to the project, where it gets a new id. `keep` copies it."""
        from memory_skill.operations.entries.promote import promote

        return self._run(lambda w: promote(w, id, keep=keep, force=force))

    def curate(
        self,
        *,
        scope: str = BOTH,
        max_world: int | None = None,
        max_beliefs: int | None = None,
        max_summaries: int | None = None,
        check: bool = False,
    ) -> Curated:
        """Migrate, fold, archive and write the master. `check` only tells whether the master is stale."""
        from memory_skill.operations.upkeep.curate import curate

        limits = {"max-world": max_world, "max-beliefs": max_beliefs, "max-summaries": max_summaries}
        return self._run(lambda w: curate(w, scope, limits, check=check))

    def migrate(self, *, scope: str = BOTH) -> list[Migrated]:
        """Split a MEMORY.md that holds the sections itself into section files, keeping a backup."""
        from memory_skill.operations.upkeep.migrate import migrate

        return self._run(lambda w: migrate(w, scope))

    def gate(self, plan: Mapping[str, Any]) -> list[Screened]:
        """For each change of a plan: whether it would pass, and the live entries near it. Writes nothing."""
        from memory_skill.operations.entries.plan import gate, read_plan

        return self._run(lambda w: gate(w, read_plan(plan)))

    def apply(self, plan: Mapping[str, Any]) -> Applied:
        """Commit all the changes of a plan, or none. Applying it again changes nothing.

        A plan whose `session` is a past chat marks that chat as mined.
        """
        from memory_skill.operations.entries.mining import apply
        from memory_skill.operations.entries.plan import read_plan

        return self._run(lambda w: apply(w, read_plan(plan)))
