"""The results of curating, and the settings."""

from pathlib import Path
from typing import Any, NamedTuple


class CuratedScope(NamedTuple):
    """What curating did in one scope."""

    scope: str
    master: str
    stale: bool  # whether the master was out of date
    folded: int = 0  # fragments
    archived: int = 0
    migrated: int = 0
    backup: str | None = None


class Curated(NamedTuple):
    """What curating did, and whether any master was out of date."""

    scopes: list[CuratedScope]  # those that have any memory
    stale: bool


class Migrated(NamedTuple):
    """How many entries moved out of a scope's old single file, and where its backup is."""

    scope: str
    entries: int = 0
    backup: str | None = None


NEUTRAL = 3


DEFAULT_BIAS = 0.2


class Profile(NamedTuple):
    """The disposition that shapes reflection. Each trait runs from 1 to 5."""

    skepticism: int = NEUTRAL
    literalism: int = NEUTRAL
    empathy: int = NEUTRAL
    bias_strength: float = DEFAULT_BIAS

    def lean(self, trait: int) -> float:
        """Return how much a trait counts: from minus `bias_strength` at 1 to `bias_strength` at 5."""
        return self.bias_strength * (trait - NEUTRAL) / 2


class ModelChoice(NamedTuple):
    """The model that a subagent should use for one action."""

    preset: str | None  # None when the action names a model itself
    model: str | None  # None when nothing is configured: the host's own choice stands


class ModelHints(NamedTuple):
    """The models for a host's subagents, and how that host was chosen."""

    host: str | None
    host_resolution: str  # argument, MEMORY_SKILL_HOST, inferred, disabled or none
    config: Path
    actions: dict[str, ModelChoice]
    overrides: dict[str, ModelChoice]


class Validated(NamedTuple):
    """Whether the settings are sound, and what is wrong with them."""

    valid: bool
    errors: list[str]


class Config(NamedTuple):
    """The settings as they hold in a project."""

    settings: dict[str, Any]
    set_in: dict[str, str]  # the file that each comes from; one that is at its default is left out


class Configured(NamedTuple):
    """The settings file that was written, and the keys that were set."""

    path: Path
    is_new: bool
    keys: tuple[str, ...]  # those that change
