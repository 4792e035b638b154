"""The results of curating, and the settings."""

from pathlib import Path
from typing import Any, NamedTuple


class CuratedScope(NamedTuple):
    scope: str
    master: str
    stale: bool  # whether the master was out of date
    folded: int = 0  # fragments
    archived: int = 0
    migrated: int = 0
    backup: str | None = None


class Curated(NamedTuple):
    scopes: list[CuratedScope]  # those that have any memory
    stale: bool


class Migrated(NamedTuple):
    scope: str
    entries: int = 0
    backup: str | None = None


NEUTRAL = 3


DEFAULT_BIAS = 0.2


class Profile(NamedTuple):
    skepticism: int = NEUTRAL
    literalism: int = NEUTRAL
    empathy: int = NEUTRAL
    bias_strength: float = DEFAULT_BIAS

    def lean(self, trait: int) -> float:
        """From minus `bias_strength` for a trait of 1, through 0, to `bias_strength` for 5."""
        return self.bias_strength * (trait - NEUTRAL) / 2


class ModelChoice(NamedTuple):
    preset: str | None  # None when the action names a model itself
    model: str | None  # None when nothing is configured: the host's own choice stands


class ModelHints(NamedTuple):
    host: str | None
    host_resolution: str  # argument, MEMORY_SKILL_HOST, inferred, disabled or none
    config: Path
    actions: dict[str, ModelChoice]
    overrides: dict[str, ModelChoice]


class Validated(NamedTuple):
    valid: bool
    errors: list[str]


class Config(NamedTuple):
    """The settings as they hold in a project."""

    settings: dict[str, Any]
    set_in: dict[str, str]  # the file that each comes from; one that is at its default is left out


class Configured(NamedTuple):
    path: Path
    is_new: bool
    keys: tuple[str, ...]  # those that change
