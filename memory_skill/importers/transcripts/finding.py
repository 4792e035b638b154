"""Finding the chats of every host. A new host is one module with a `Format`, named in `HOSTS`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from memory_skill.importers.transcripts import copies
from memory_skill.importers.transcripts.claude import Claude
from memory_skill.importers.transcripts.codex import Codex
from memory_skill.importers.transcripts.copilot import Copilot
from memory_skill.importers.transcripts.events import COPY, Chat, Fork, Transcript
from memory_skill.importers.transcripts.format import Format
from memory_skill.importers.transcripts.gemini import Gemini
from memory_skill.importers.transcripts.opencode import OpenCode

HOSTS = (Claude(), Codex(), Copilot(), Gemini(), OpenCode())
FORMATS: dict[str, Format] = {each.host: each for each in (*HOSTS, copies.Copy())}

# An id becomes a file name, and a word in the commands that an agent runs.
_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,127}", re.ASCII)


def host_transcripts(environ: Mapping[str, str], home: Path) -> Iterator[Transcript]:
    """Yield the transcripts of every host and project, in no order."""
    for host in HOSTS:
        for path in host.files(environ, home):
            yield from host.transcripts(path)


def copies_in(folder: Path) -> Iterator[Transcript]:
    """Yield the copies that we keep in a folder."""
    for path in folder.glob(f"*{copies.SUFFIX}"):
        yield from FORMATS[COPY].transcripts(path)


def chats_in(transcripts: Iterable[Transcript], named: str = "") -> Iterator[Chat]:
    """Yield the chats that the transcripts hold. With `named`, read only those whose id may start so."""
    for transcript in transcripts:
        if FORMATS[transcript.host].may_be(transcript, named) and (chat := identify(transcript)):
            yield chat


def identify(transcript: Transcript) -> Chat | None:
    """Return the person's chat that a transcript holds, if any. Only its start is read."""
    try:
        chat = FORMATS[transcript.host].identify(transcript)
    except OSError:  # hosts delete old chats while we look
        return None
    return chat if chat and _ID.fullmatch(chat.id) else None


def fork_of(transcript: Transcript) -> Fork | None:
    """Return where a chat was split off another, if it was."""
    try:
        return FORMATS[transcript.host].fork(transcript)
    except OSError:  # reading the chat will report it
        return None


def last_active(transcript: Transcript) -> str:
    """Return the time of a chat's last record, in UTC."""
    return FORMATS[transcript.host].last_active(transcript)
