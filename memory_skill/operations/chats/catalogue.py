"""Which chats there are, whose they are, and the one safe way to read them."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from memory_skill.errors import NotFoundError, UsageError, warn
from memory_skill.gate.secrets import mask
from memory_skill.importers.transcripts import copies, find_chats, fork_of, last_active, read_chat
from memory_skill.importers.transcripts.events import Chat
from memory_skill.importers.transcripts.excerpts import Mask
from memory_skill.importers.transcripts.reading import ChatReader, PrivateChatError
from memory_skill.operations.chats import state
from memory_skill.store import files, git, places
from memory_skill.workspace.workspace import Workspace

T = TypeVar("T")


def all_chats(workspace: Workspace, named: str = "") -> list[Chat]:
    """One for each id. Our copy stands in for a chat only once the host has deleted it."""
    by_id = {chat.id: chat for chat in kept_chats(workspace)}
    for chat in find_chats(workspace.environ, Path.home(), named):
        if (twin := by_id.get(chat.id)) and not twin.kept:
            older, newer = sorted((twin, chat), key=lambda each: (last_active(each.path), each.path.name))
            chat = newer._replace(earlier=(*twin.earlier, older.path))
        by_id[chat.id] = chat
    return list(by_id.values())


def newest_first(workspace: Workspace, *, all_projects: bool = False) -> list[tuple[str, Chat]]:
    """This project's chats, each with the time when it was last active."""
    belongs = functools.cache(functools.partial(in_project, workspace))
    chosen = (chat for chat in all_chats(workspace) if all_projects or belongs(chat.folder))
    return sorted(((last_active(chat.path), chat) for chat in chosen), reverse=True)


def in_project(workspace: Workspace, folder: str) -> bool:
    """Subfolders and worktrees count, and a repository nested in this one does not."""
    try:
        start = places.absolute(folder)
    except ValueError:  # not a path at all
        return False
    repository = git.Repository.around(start)
    if repository and workspace.repository:
        return repository.common_dir == workspace.repository.common_dir
    return not repository and places.project_root(start, None, workspace.home)[0] == workspace.root


def find(workspace: Workspace, id: str) -> Chat:
    if chat := choose(all_chats(workspace, id), id):
        return chat
    raise NotFoundError(f"No chat has the id {id!r}. `memory-skill sessions pending` lists them.")


def choose(chats: Iterable[Chat], id: str) -> Chat | None:
    """The chat with this id, or the one whose id starts like this."""
    found = sorted(chat for chat in chats if id and chat.id.startswith(id))
    if len(found) > 1 and found[0].id != id:
        raise UsageError(f"{len(found)} chats have an id that starts with {id!r}. Give more of it.")
    return found[0] if found else None


def read(workspace: Workspace, chat: Chat, use: Callable[[ChatReader], T]) -> T | None:
    """What `use` makes of the whole chat, or None if it is private. A copy made before it was goes too."""
    try:
        return use(read_chat(chat, after=_inherited(workspace, chat, seen={chat.id})))
    except PrivateChatError:
        try:
            remove_copy(workspace, chat.id)
        except OSError as error:
            warn(f"{error.filename} is a copy of a chat that is now private. Delete it.")
        return None


def _inherited(workspace: Workspace, chat: Chat, seen: set[str]) -> int:
    """How many lines of the chat are mined with another. Raises if it continues a private one."""
    for path in chat.earlier:
        read_chat(chat._replace(path=path)).to_end()
    fork = fork_of(chat)
    if fork is None or fork.parent in seen:
        return 0
    for parent in all_chats(workspace, fork.parent):
        if parent.id == fork.parent:
            _inherited(workspace, parent, seen | {parent.id})
            read_chat(parent).to_end()
            return fork.copied_lines
    return 0


def masker(workspace: Workspace, chat: Chat) -> Mask:
    """Masks the values of the .env files of this project, and of the chat's own."""
    known = workspace.known_secrets
    if not in_project(workspace, chat.folder) and "\0" not in chat.folder:
        from memory_skill.gate.dotenv import secret_values

        repository = git.Repository.around(Path(chat.folder))
        known |= secret_values(repository.root if repository else Path(chat.folder))
    return lambda text: mask(text, known)


def kept_chats(workspace: Workspace) -> list[Chat]:
    return list(copies.find_copies(state.folder(workspace)))


def copy_path(workspace: Workspace, id: str) -> Path:
    return state.folder(workspace) / f"{id}{copies.SUFFIX}"


def remove_copy(workspace: Workspace, id: str) -> None:
    """With what a killed `keep` left of it."""
    path = copy_path(workspace, id)
    for found in (*path.parent.glob(path.name), *path.parent.glob(f"{path.name}.*{files.TEMPORARY}")):
        found.unlink()


# A plan's session may be any label, such as "1", so only this much of an id is taken to mean a chat.
SHORTEST_PREFIX = 8
