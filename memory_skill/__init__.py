"""Memory for coding agents, in Markdown that people can read, diff and commit."""

from memory_skill.api import Memory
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
