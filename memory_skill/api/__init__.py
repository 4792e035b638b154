"""The former place of `Memory`."""

from memory_skill.memory import Memory

__all__ = ["Memory"]
