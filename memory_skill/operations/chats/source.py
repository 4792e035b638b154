"""The passage of a chat that an entry was learned from."""

import functools
from collections import deque

from memory_skill.errors import NotFoundError
from memory_skill.importers.transcripts.events import PERSON
from memory_skill.importers.transcripts.excerpts import excerpt
from memory_skill.importers.transcripts.quotes import without_recalled
from memory_skill.importers.transcripts.reading import ChatReader
from memory_skill.index.analyser import analyse
from memory_skill.model import FORGOTTEN
from memory_skill.operations.chats import catalogue
from memory_skill.operations.chats.keep import behind
from memory_skill.results.chat_hits import Turn
from memory_skill.results.chats import ChatSource
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.repeats import session_digest

AROUND = 2  # turns on each side of the best one: a failure and its fix, or a question and its answer


def source(workspace: Workspace, id: str) -> ChatSource:
    """Find the passage behind an entry. It records its chat and no more, so that goes by its words."""
    entry = workspace.view().find(id)
    if entry.status == FORGOTTEN or not entry.session:
        raise NotFoundError(
            f"{entry.id} names no chat: it was written outside one, or promoted or forgotten since. "
            f"`memory-skill show {entry.id}` tells what is known of it."
        )
    chats = behind(catalogue.all_chats(workspace), [entry])
    chats.sort(key=lambda chat: entry.session not in (chat.id, session_digest(chat.id)))
    terms = frozenset(analyse(entry.text))
    for chat in chats:
        passage = catalogue.read(workspace, chat, functools.partial(_passage, terms=terms))
        if passage is not None:
            mask = catalogue.masker(workspace, chat.folder)
            turns = [excerpt(turn, mask) for turn in passage]
            return ChatSource(entry, chat.id, chat.host, str(chat.path), chat.kept, turns)
    if chats:
        raise NotFoundError(
            f"The chat behind {entry.id} is marked #private or excluded, so nothing of it is shown."
        )
    raise NotFoundError(
        f"The chat behind {entry.id} is not among this machine's chats. "
        "Hosts delete old ones; `memory-skill sessions keep ID` saves a copy beforehand."
    )


def _passage(reading: ChatReader, terms: frozenset[str]) -> list[Turn]:
    """Return the first turn with the most of these terms, its neighbours, and the prompt that led to it."""
    passage: list[Turn] = []
    before: deque[Turn] = deque(maxlen=AROUND)
    prompt: Turn | None = None
    best = to_follow = 0
    for turn in without_recalled(reading):
        prompt = turn if turn.role == PERSON else prompt
        shared = len(terms.intersection(analyse(turn.text))) if best < len(terms) else 0
        if shared > best:
            best, to_follow, passage = shared, AROUND, [*before, turn]
            if prompt and prompt not in passage:
                passage.insert(0, prompt)
        elif to_follow:
            to_follow -= 1
            passage.append(turn)
        before.append(turn)
    return passage
