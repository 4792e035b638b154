"""Masked copies of chats, which outlive the host's own clearing out."""

from collections.abc import Iterable

from memory_skill.errors import NotFoundError, RefusedError, StoreError
from memory_skill.importers.transcripts.copies import copy_lines
from memory_skill.importers.transcripts.events import Chat
from memory_skill.importers.transcripts.excerpts import excerpt
from memory_skill.importers.transcripts.quotes import without_recalled
from memory_skill.importers.transcripts.reading import ChatReader
from memory_skill.model import Entry
from memory_skill.operations.chats import catalogue, state
from memory_skill.results.chats import ChatCopy
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.repeats import SEEN, session_digest


def keep(workspace: Workspace, id: str) -> ChatCopy:
    """Keeping a chat again brings the copy up to date."""
    chat = catalogue.find(workspace, id)
    path, mask = catalogue.copy_path(workspace, chat.id), catalogue.masker(workspace, chat)

    def write(reading: ChatReader) -> ChatCopy:
        turns = (excerpt(turn, mask) for turn in without_recalled(reading))
        try:
            state.write_private(path, copy_lines(chat, turns))
        except OSError as error:
            raise StoreError(f"Cannot write {path}: {error.strerror}. Allow writing there.") from error
        return ChatCopy("kept", chat.id, str(path))

    if copy := catalogue.read(workspace, chat, write):
        return copy
    raise RefusedError(f"Chat {chat.id} is marked #private, so no copy of it is kept.")


def drop(workspace: Workspace, id: str) -> ChatCopy:
    """The host's own file is never touched."""
    chat = catalogue.choose(catalogue.kept_chats(workspace), id)
    if chat is None:
        raise NotFoundError(f"No copy of a chat with the id {id!r} is kept, so there is nothing to drop.")
    catalogue.remove_copy(workspace, chat.id)
    return ChatCopy("dropped", chat.id, str(chat.path))


def kept_behind(workspace: Workspace, entries: Iterable[Entry]) -> list[str]:
    """The ids of the kept chats that these entries came from, and that may hold their text."""
    return sorted(chat.id for chat in behind(catalogue.kept_chats(workspace), entries))


def behind(chats: Iterable[Chat], entries: Iterable[Entry]) -> list[Chat]:
    """A project entry names its chat by a digest. So does any entry for the chats that repeated it."""
    names = {name for entry in entries for name in (entry.session, *entry.meta.get(SEEN, "").split())}
    return [chat for chat in chats if not names.isdisjoint(_spellings(chat.id))]


def _spellings(id: str) -> tuple[str, str, str]:
    digest = session_digest(id)
    return id, digest, session_digest(digest)
