"""Searching the chat index for what may be shown now. A transcript is checked before any of it is."""

import os
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from memory_skill.index.chat_entries import forgotten_sessions, session_names
from memory_skill.index.chats import (
    BARRED,
    IGNORED,
    SEARCHED,
    ChatIndex,
    Source,
    Stretch,
    file_stamp,
    term_codes,
)
from memory_skill.model import Entry, Filter
from memory_skill.operations.chats.stretches import holds_forgotten
from memory_skill.operations.chats.withheld import Withheld, spellings
from memory_skill.output.chats import day
from memory_skill.search.chats import ChatSearch, Found
from memory_skill.workspace.workspace import Workspace

# Where a host does not tell which session is asking, it is one that was written to this recently.
_RUNNING_SECONDS = 120


class Talk(NamedTuple):
    """What one chat says about a matter."""

    chat: Source
    found: Found

    @property
    def mark(self) -> str:
        """A name for this talk that stays the same as its chat grows."""
        return f"chat-{self.chat.id}-{self.found.stretch.turns[0].line}"

    def is_saved_as(self, entry: Entry) -> bool:
        """Tell whether an entry was learned in this chat, and is about this matter."""
        names = session_names(entry)
        from_chat = bool(names) and not names.isdisjoint(spellings(self.chat.id))
        return from_chat and len(self.found.main_terms.keys() & term_codes(entry.text)) > 1


class _StaleError(Exception):
    """These transcripts have changed since they were read, and `#private` may be what they gained."""

    def __init__(self, sources: list[Source]) -> None:
        self.sources = sources


def running_chats(workspace: Workspace, index: ChatIndex) -> set[str]:
    """Return the id of the chat that this command runs in, or else of those that it may run in."""
    host, session = workspace.caller
    if session:
        return {session}
    recent = [each for each in index.sources() if time.time() - each.modified < _RUNNING_SECONDS]
    own = max((each for each in recent if each.host == host), key=lambda each: each.modified, default=None)
    return {each.id for each in recent if each.asking or each is own}


def find_matters(
    workspace: Workspace,
    index: ChatIndex,
    query: str,
    where: Filter,
    *,
    running: set[str],
    most: int,
    floor: bool,
) -> list[list[Talk]]:
    """Return the best matters, each with its talks in order; none if one cannot be checked in time."""
    refreshed: set[int | None] = set()
    while True:
        gate = Gate(workspace, index, where, refreshed)
        try:
            with index.snapshot():
                hidden = {
                    row for id in running for each in index.sources_of(id) for row in index.rows_of(each)
                }
                matters = islice(ChatSearch(index, query, gate.admits, hidden).matters(floor=floor), most)
                return [[Talk(gate.chats[each.stretch.source], each) for each in found] for found in matters]
        except _StaleError as stale:
            from memory_skill.operations.chats.indexing import Indexer

            if not Indexer(workspace, index).refresh(stale.sources):
                return []
            refreshed |= {source.row for source in stale.sources}


class Gate:
    """Decides what may be shown. The transcripts in `refreshed` have just been read to their ends."""

    def __init__(
        self, workspace: Workspace, index: ChatIndex, where: Filter, refreshed: set[int | None]
    ) -> None:
        self.chats: dict[int, Source] = {}  # those that were admitted, by row
        self._workspace = workspace
        self._index = index
        self._where = where
        self._refreshed = refreshed

    def admits(self, stretch: Stretch) -> bool:
        chat = self._index.source(stretch.source)
        if chat is None or chat.state != SEARCHED or not self.passes_filter(chat.host, stretch.time):
            return False
        if self.withholds(chat.id) or holds_forgotten(stretch.turns, self.withheld):
            return False
        lineage = list(self._lineage(chat.id))
        if stale := [each for each in lineage if each.row not in self._refreshed and _has_changed(each)]:
            raise _StaleError(stale)
        if any(not each.stamp or (each.id == chat.id and each.modified > chat.modified) for each in lineage):
            return False  # it cannot be read, or the person went back in it and a newer transcript holds it
        self.chats[stretch.source] = chat
        return True

    def passes_filter(self, host: str, moment: str) -> bool:
        where, date = self._where, day(moment)
        return (where.agent or host).casefold() == host and (where.since or date) <= date <= (
            where.until or date
        )

    def withholds(self, id: str) -> bool:
        """Tell whether a chat is private or excluded, a fork of such, or behind a forgotten entry."""
        lineage = list(self._lineage(id))
        if any(each.state == BARRED for each in lineage):
            return True
        ids = {id, *(each.parent for each in lineage)}
        return not self.withheld.excluded.isdisjoint(ids) or not self._forgotten_sessions.isdisjoint(
            spellings(id) if self._forgotten_sessions else ()
        )

    @cached_property
    def withheld(self) -> Withheld:
        return Withheld(self._workspace)

    @cached_property
    def _forgotten_sessions(self) -> set[str]:
        """The names of the chats behind forgotten entries. A teammate's `forget` leaves only a tombstone."""
        return self.withheld.sessions | forgotten_sessions(self._workspace.view())

    def _lineage(self, id: str) -> Iterator[Source]:
        """Yield the transcripts of a chat, and of those that it was forked from."""
        waiting, seen = [id], {id}
        while waiting:
            for source in self._index.sources_of(waiting.pop()):
                yield source
                waiting += {source.parent} - seen
                seen.add(source.parent)


def _has_changed(source: Source) -> bool:
    try:
        return source.state == IGNORED or source.stamp != file_stamp(os.stat(source.path))
    except OSError:
        return True
