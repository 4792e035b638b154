"""The former place of the chats' budget."""

from memory_skill.memory import CHAT_BUDGET

__all__ = ["CHAT_BUDGET"]
