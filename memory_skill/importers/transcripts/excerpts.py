"""A turn as it is shown: masked first and shortened after, so that no cut splits a secret."""

import re
from collections.abc import Callable, Mapping

from memory_skill.importers.transcripts.events import AGENT, EDITED, FAILED, PERSON, WORKED
from memory_skill.results.chat_hits import Turn

Mask = Callable[[str], str]

GAP = " [...] "
# In UTF-8 bytes, which follow tokens more closely than characters do. What a person writes past a few
# pages was pasted, and an error is told by its first and last lines.
ROOM = {PERSON: 6000, AGENT: 3000, FAILED: 500, WORKED: 200, EDITED: 200}
COMMAND_ROOM = ROOM[WORKED]
# What the line number, the role and the separators add to a printed turn.
LABEL_BYTES = 20

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def excerpt(turn: Turn, mask: Mask, most: int | None = None, *, rooms: Mapping[str, int] = ROOM) -> Turn:
    """Mask the turn, and shorten it to the room for its role, or to `most` bytes if that is less."""
    plain = _COLOUR.sub("", turn.text).encode(errors="replace").decode()
    text, room = mask(plain), rooms[turn.role]
    if turn.role == FAILED:
        command, _, output = text.partition("\n")
        text = f"{shorten(command, COMMAND_ROOM)}\n{shorten(output, room - COMMAND_ROOM)}"
    return turn._replace(text=shorten(text, min(room, most or room)))


def shorten(text: str, room: int) -> str:
    """Keep both ends of the text: a request comes before or after what was pasted with it."""
    data = text.encode()
    if len(data) <= room:
        return text
    end = max(1, (room - len(GAP)) // 2)
    return data[:end].decode(errors="ignore") + GAP + data[-end:].decode(errors="ignore")


def cost(turn: Turn) -> int:
    """Return the bytes that the turn takes when printed, with its later lines indented."""
    return LABEL_BYTES + len(turn.text.encode()) + 2 * turn.text.count("\n")
