"""How far each chat has been shown to an agent, and how far it has been mined."""

from collections.abc import Iterator
from typing import NamedTuple

from memory_skill.importers.transcripts.events import Chat
from memory_skill.operations.chats import state
from memory_skill.workspace.workspace import Workspace

_PREFIX = "chat-"


class Progress(NamedTuple):
    """Positions are line numbers in the host's file."""

    done: int = 0
    shown: int = 0  # where `strip` last stopped, or 0 if the chat was never stripped
    shown_time: str = ""  # of the last turn that it gave
    file: str = ""  # the name and the size of the file that the numbers are about
    size: int = 0
    last_line: int = 0
    plans: int = 0  # applied since the last run record,
    added: int = 0  # and the entries that they added


def load(workspace: Workspace, chat: Chat) -> Progress:
    """Return how far a chat is mined. A file that the host has written anew starts again."""
    progress = by_id(workspace, chat.id)
    if not chat.kept and (progress.file != chat.path.name or progress.size > chat.transcript.size):
        return Progress(file=chat.path.name, plans=progress.plans, added=progress.added)
    return progress


def by_id(workspace: Workspace, id: str) -> Progress:
    note = state.load(workspace, _PREFIX + id)
    defaults = Progress._field_defaults
    return Progress(**{key: note[key] for key in defaults if type(note.get(key)) is type(defaults[key])})


def every(workspace: Workspace) -> Iterator[tuple[str, Progress]]:
    for id in sorted(name.removeprefix(_PREFIX) for name in state.names(workspace, _PREFIX)):
        yield id, by_id(workspace, id)


def save(workspace: Workspace, id: str, progress: Progress) -> None:
    state.save(workspace, _PREFIX + id, progress._asdict())


def is_finished(progress: Progress, chat: Chat) -> bool:
    """Tell whether the chat was mined to its end and has not grown since. Needs no reading."""
    return 0 < progress.last_line <= progress.done and progress.size == chat.transcript.size
