"""Searching the chat index for what may be shown."""

import time
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from memory_skill.index.chat_rows import Source, term_codes
from memory_skill.index.chats import ChatIndex
from memory_skill.model import Entry, Filter
from memory_skill.search.chats import ChatSearch
from memory_skill.workspace.workspace import Workspace

if TYPE_CHECKING:
    from memory_skill.search.chat_matters import Found

# Where a host does not tell which session is asking, it is one that was written to this recently.
_RUNNING_SECONDS = 120


class Talk(NamedTuple):
    """What one chat says about a matter."""

    chat: Source
    found: "Found"

    @property
    def mark(self) -> str:
        """A name for this talk that stays the same as its chat grows."""
        return f"chat-{self.chat.id}-{self.found.stretch.turns[0].line}"

    def is_saved_as(self, entry: Entry) -> bool:
        """Tell whether an entry was learned in this chat, and is about this matter."""
        from memory_skill.index.chat_entries import session_names
        from memory_skill.operations.chats.withheld import spellings

        names = session_names(entry)
        from_chat = bool(names) and not names.isdisjoint(spellings(self.chat.id))
        return from_chat and len(self.found.main_terms.keys() & term_codes(entry.text)) > 1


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

    def new_search() -> ChatSearch:
        with index.snapshot():
            own = (source for id in running for source in index.sources_of(id))
            return ChatSearch(index, query, {row for source in own for row in index.rows_of(source)})

    if not (search := new_search()).has_match(floor=floor):
        return []
    from memory_skill.operations.chats.gate import Gate, StaleError
    from memory_skill.search.chat_matters import Gatherer

    refreshed: set[int | None] = set()
    while True:
        gate = Gate(workspace, index, where, running, refreshed)
        try:
            with index.snapshot():
                matters = islice(Gatherer(search, gate.admits).matters(floor=floor), most)
                return [[Talk(gate.chats[each.stretch.source], each) for each in found] for found in matters]
        except StaleError as stale:
            from memory_skill.operations.chats.indexing import Indexer

            if not Indexer(workspace, index).refresh(stale.sources):
                return []
            refreshed |= {source.row for source in stale.sources}
            search = new_search()
