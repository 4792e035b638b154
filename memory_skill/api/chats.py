"""The methods of `Memory` that learn from the transcripts of past chats."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from memory_skill.api.base import Base

if TYPE_CHECKING:
    from memory_skill.results.chats import (
        BackfillOutcome,
        BackfillRun,
        ChatCopy,
        ChatSource,
        PendingChats,
        RecentChats,
        StrippedChat,
    )

CHAT_BUDGET = 6000  # tokens; hosts cut a command's output not far above this


class Chats(Base):
    def recent_chats(
        self, *, days: int = 30, budget: int = CHAT_BUDGET, all_projects: bool = False
    ) -> RecentChats:
        """What the person typed in this project's chats, the newest that fits in `budget` tokens."""
        from memory_skill.operations.chats.recent import recent

        return self._run(lambda w: recent(w, days, budget, all_projects=all_projects))

    def pending_chats(
        self, *, limit: int | None = 20, exclude: str | Sequence[str] | None = None
    ) -> PendingChats:
        """This project's chats that are not yet mined, newest first. `exclude` takes ids, or their starts."""
        from memory_skill.arguments import strings
        from memory_skill.operations.chats.pending import pending

        return self._run(lambda w: pending(w, limit, strings("exclude", exclude or ())))

    def strip_chat(self, id: str, *, budget: int = CHAT_BUDGET, after: int | None = None) -> StrippedChat:
        """The next page of a chat: after what is mined, or after the line `after`.

        A plan with this id as its `session` then marks the chat as mined to the end of the page.
        """
        from memory_skill.operations.chats.strip import strip

        return self._run(lambda w: strip(w, id, budget, after))

    def keep_chat(self, id: str) -> ChatCopy:
        """Keep a masked copy of a chat in the state folder, for when the host has deleted its own."""
        from memory_skill.operations.chats.keep import keep

        return self._run(lambda w: keep(w, id))

    def drop_chat(self, id: str) -> ChatCopy:
        """Delete the kept copy of a chat."""
        from memory_skill.operations.chats.keep import drop

        return self._run(lambda w: drop(w, id))

    def finish_backfill(self, record: Mapping[str, Any]) -> BackfillRun:
        """Keep the record of a backfill. Raises `ConflictError` if its counts are not what was applied."""
        from memory_skill.operations.chats.runs import finish

        return self._run(lambda w: finish(w, record))

    def last_backfill(self) -> BackfillOutcome | None:
        from memory_skill.operations.chats.runs import last_outcome

        return self._run(last_outcome)

    def source(self, id: str) -> ChatSource:
        """The passage of a chat that an entry was learned from."""
        from memory_skill.operations.chats.source import source

        return self._run(lambda w: source(w, id))
