"""Memory for coding agents, in Markdown that people can read, diff and commit."""

from typing import TYPE_CHECKING

from memory_skill.errors import (
    ConfigError,
    ConflictError,
    FormatError,
    LimitError,
    LockError,
    MemorySkillError,
    MemorySkillWarning,
    NotFoundError,
    RefusedError,
    SecretError,
    StoreError,
    UsageError,
)
from memory_skill.model import Entry, Hit, Problem

if TYPE_CHECKING:
    from memory_skill.api import Memory
else:

    def __getattr__(name):
        """`Memory` loads on first use, so that a hook can pause the collector before most is imported."""
        if name != "Memory":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from memory_skill.api import Memory

        return Memory


__version__ = "0.1.0"

__all__ = [
    "ConfigError",
    "ConflictError",
    "Entry",
    "FormatError",
    "Hit",
    "LimitError",
    "LockError",
    "Memory",
    "MemorySkillError",
    "MemorySkillWarning",
    "NotFoundError",
    "Problem",
    "RefusedError",
    "SecretError",
    "StoreError",
    "UsageError",
    "__version__",
]
