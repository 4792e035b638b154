"""The methods of `Memory` that hand work from one session to the next."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memory_skill.api.base import Base
from memory_skill.model import BOTH, USER

if TYPE_CHECKING:
    from memory_skill.results.activity import Capture, Compacted, Event
    from memory_skill.results.entries import Saved
    from memory_skill.results.working import Brief, Handoff, Resolved

    Names = str | Sequence[str] | None


class Working(Base):
    def brief(self, *, scope: str = BOTH, characters: int | None = None) -> Brief:
        """What a session should start with, masked, within `characters` (default: the setting)."""
        from memory_skill.operations.delivery.brief import brief

        return self._run(lambda w: brief(w, scope, characters))

    def handoff(self, *, scope: str = BOTH) -> Handoff:
        """The current state: all open work, and the best of the rest."""
        from memory_skill.operations.working.handoff import handoff

        return self._run(lambda w: handoff(w, scope))

    def track(
        self,
        kind: str,
        text: str,
        *,
        scope: str | None = None,
        severity: str | None = None,
        status: str | None = None,
        section: str | None = None,
        context: str | None = None,
        outcome: str | None = None,
        evidence: Names = None,
        confidence: float | str | None = None,
        entities: Names = None,
        files: Names = None,
        supersedes: Names = None,
        pin: bool | None = None,
        agent: str | None = None,
    ) -> Saved:
        """Remember a decision, todo, risk (with a `severity`), thread, fact (with a `status`), checkpoint or
        log. It goes to the user scope, or to the project's where the setting `shared` says so.
        """
        given = {name: value for name, value in locals().items() if name not in ("self", "kind", "scope")}
        from memory_skill.operations.working.tracking import track

        return self._run(lambda w: track(w, kind, given, scope))

    def resolve(
        self, id: str, note: str | None = None, *, kind: str | None = None, agent: str | None = None
    ) -> Resolved:
        """Close a todo, risk or thread. With `kind`, an id of another kind is refused."""
        from memory_skill.operations.working.tracking import resolve

        return self._run(lambda w: resolve(w, id, kind=kind, note=note, agent=agent))

    def activity(self, limit: int = 20) -> list[Event]:
        """The newest lines of this project's activity log, oldest first."""
        from memory_skill.operations.working.activity import recent

        return self._run(lambda w: recent(w, limit))

    def compact(self, keep: int = 200) -> Compacted:
        """Move all but the newest lines of the activity log to its archive. No memory changes."""
        from memory_skill.operations.working.activity import compact

        return self._run(lambda w: compact(w, keep))

    def auto_capture(self, on: bool | None = None, *, scope: str = USER) -> Capture:
        """Whether hooks log edits and commands. `on` sets that first."""
        from memory_skill.operations.working.activity import auto_capture

        return self._run(lambda w: auto_capture(w, on, scope))
