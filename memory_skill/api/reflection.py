"""The methods of `Memory` that reflect and maintain, and the settings that steer them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from memory_skill.api.base import Base
from memory_skill.errors import ConfigError, UsageError
from memory_skill.model import BOTH, USER

if TYPE_CHECKING:
    from memory_skill.results.reflect import MaintenanceReport, Reflected, WorklistItem
    from memory_skill.results.upkeep import ModelHints, Profile, Validated

    Verdicts = Mapping[str, Any] | Sequence[Mapping[str, Any]]


class Reflection(Base):
    def reflect(
        self,
        *,
        scope: str = USER,
        plan: Verdicts | None = None,
        judge: Callable[[list[WorklistItem]], Verdicts | None] | None = None,
        budget: int = 4000,
    ) -> Reflected:
        """Retire weak beliefs, refresh summaries, curate, and list what needs judgement in `budget` tokens.

        `plan` holds verdicts on an earlier worklist, and is applied first: all of it, or nothing. Or `judge`
        is given the worklist, unless that is empty, and returns the plan. No lock is held while it runs.
        """
        from memory_skill.operations.reflect.run import reflect

        if judge is not None and (plan is not None or not callable(judge)):
            raise UsageError("Give either a plan, or as judge a function that returns one.")
        first = self._run(lambda w: reflect(w, scope, plan, budget))
        if judge is None or not first.worklist or not (verdicts := judge(first.worklist)):
            return first
        return self._run(lambda w: reflect(w, scope, verdicts, budget)).after(first)

    def maintenance_report(
        self,
        *,
        scope: str = BOTH,
        experience_days: int = 90,
        belief_days: int = 120,
        max_sources: int = 1,
        stable_days: int = 30,
        stable_sources: int = 3,
        limit: int = 20,
    ) -> MaintenanceReport:
        """What is old, thinly sourced, repeated or ready for the docs: `limit` of each kind."""
        from memory_skill.operations.reflect.maintenance import Thresholds, maintenance_report

        thresholds = Thresholds(experience_days, belief_days, max_sources, stable_days, stable_sources)
        return self._run(lambda w: maintenance_report(w, scope, thresholds, limit))

    def profile(
        self,
        *,
        skepticism: int | None = None,
        literalism: int | None = None,
        empathy: int | None = None,
        bias_strength: float | None = None,
    ) -> Profile:
        """How readily evidence moves a belief, after setting the values that are given."""
        from memory_skill.operations.upkeep.profile import set_profile
        from memory_skill.results.upkeep import Profile

        given = dict(zip(Profile._fields, (skepticism, literalism, empathy, bias_strength), strict=True))
        return self._run(lambda w: set_profile(w, given))

    def config_hints(self, host: str | None = None) -> ModelHints:
        """The model for each memory subagent on a host: by default the one that this process runs in."""
        from memory_skill.operations.upkeep.presets import config_hints

        return self._run(lambda w: config_hints(w, host))

    def validate_config(self) -> Validated:
        """The faults in the settings and the profile. What is merely ignored comes as a warning."""
        from memory_skill.operations.upkeep.presets import validate_config
        from memory_skill.results.upkeep import Validated

        try:
            return self._run(validate_config)
        except ConfigError as error:
            return Validated(False, [str(error)])
