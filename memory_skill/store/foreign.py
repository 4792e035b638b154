"""Tells a store from someone else's folder that has its name. A hook asks, so this imports little."""

import contextlib
import os
import re
import stat
from pathlib import Path

from memory_skill.model import CONTEXTS, ENTITY_SUMMARIES, EXPERIENCES, SECTIONS, WORLD_KNOWLEDGE

GPTME = "gptme's or Claude Code's notes"
DAILY_NOTES = "daily notes"

_HEAD_BYTES = 64 * 1024
_FILES_SAMPLED = 20  # a folder of notes shows what it is in its first few
_NAMES = (*SECTIONS, "archive")
_ONLY_OURS = (WORLD_KNOWLEDGE, ENTITY_SUMMARIES)  # nobody else gives a file these names
_BESIDE_A_STORE = (*_NAMES, CONTEXTS, "README", "MEMORY")

# What only this tool and agentic-memory write.
_OUR_MARKS = rb"<!-- (?:memory-skill|id: )|\{entities:|\(confidence: ?[\d.]"
_NOTE = rb"(?s)\A\W*---\s*\n(?:(?!\n---).)*?(?<![\w-])(?:name|description|type):"
_NOT_TEXT = rb"(?s)<!--.*?(?:-->|\Z)|\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?(?:---\s*\n.*?\n---|(?=[^<]))"
_BULLET = rb"(?m)^\W{0,3}?(?:[-*+]|\d+[.)]) +\S"
_DATED_BULLET = rb"(?m)^[-*+] +\*\*\d{4}-\d\d-\d\d\*\*"
# A heading, a bold line or a line that ends in a colon. The store would serve a bullet without it.
_LABEL = rb"(?m)^(?:#+ .*|\*\*.*\*\*|[^-*+\s<].*:)[ \t\r]*$"


def holds_store(folder: Path) -> bool:
    """Return whether the folder has files of a store, whether this tool wrote them or a person typed them."""
    if os.path.exists(folder / "pending" / ".gitignore"):  # the first write leaves it
        return True
    named = [name for name in _NAMES if os.path.lexists(folder / f"{name}.md")]
    return any(_is_ours(folder, name) for name in named)


def foreign_contents(folder: Path) -> str | None:
    """Say what the folder holds, if it is someone else's. None if it is a store, or free to become one."""
    if not os.path.isdir(folder) or holds_store(folder):
        return None
    names = _markdown_names(folder)
    heads = (head(folder / name) for name in names[:_FILES_SAMPLED])
    if os.path.exists(folder / ".memory.lock") or any(re.search(_NOTE, each) for each in heads):
        return GPTME
    if re.match(rb"\W*Persistent Memory", head(folder / "MEMORY.md")):  # gptme's index, still empty
        return GPTME
    if taken := [name for name in names if name.removesuffix(".md") in _NAMES]:
        return f"someone's own {' and '.join(taken)}"
    return DAILY_NOTES if any(re.match(r"\d{4}-\d\d-\d\d", name) for name in names) else None


def foreign_message(folder: Path, contents: str) -> str:
    """Say that the folder is left alone, and what the person can do."""
    return (
        f"{folder} holds {contents}, so it is neither read nor written as the project's memory. "
        f"To bring that in, run `memory-skill import {folder.name}`. To keep project memory in another "
        'folder, put {"memory_dir": "agent-memory"} in memory-skill.config.json at the project root. '
        "`memory-skill install --adopt` does both."
    )


def unread_sections(folder: Path) -> str | None:
    """Say how to have a foreign folder's section files read, since a store typed by hand can look alike."""
    heads = {f"{name}.md": head(folder / f"{name}.md") for name in SECTIONS}
    names = [name for name, text in heads.items() if re.search(_BULLET, text) and not re.search(_NOTE, text)]
    if not names:
        return None
    return (
        f"{folder / names[0]} looks like someone's own notes, and is not read. If it is this project's "
        "memory, make `<!-- memory-skill format: 1 -->` its first line. If not, see `memory-skill status`."
    )


def head(path: Path) -> bytes:
    """Return the start of a file, enough to tell whose it is. A symlink is not followed."""
    with contextlib.suppress(OSError):
        if stat.S_ISREG(os.lstat(path).st_mode):
            with open(path, "rb") as stream:
                return stream.read(_HEAD_BYTES).replace(b"\0", b"")
    return b""


def _is_ours(folder: Path, name: str) -> bool:
    """Judge a file that has the name of one of ours. One that cannot be read is the store's to report."""
    text = head(folder / f"{name}.md")
    if not text.strip():
        return name != "archive"
    if re.search(_NOTE, text):
        return b"<!-- id: " in text
    if re.search(_OUR_MARKS, text) or name in _ONLY_OURS:
        return True
    if name == "archive":
        return False
    labels = re.findall(_LABEL, re.sub(_NOT_TEXT, b"", text))
    own = [label for label in labels[:1] if label.startswith(b"#") and name.encode() in label.lower()]
    if own and own[0].strip().lower() == b"## " + name.encode():  # as the format has it, and no title
        return True
    names = {other.removesuffix(".md") for other in _markdown_names(folder)}
    is_alone = names <= set(_BESIDE_A_STORE)
    if is_alone and len(names & set(SECTIONS)) > 1:
        return True
    if name == EXPERIENCES:  # the file that our instructions tell people to type into
        return bool(own) or is_alone
    if len(labels) > len(own):
        return bool((own or is_alone) and re.search(_DATED_BULLET, text))
    return is_alone or any(label.startswith(b"## ") for label in own)


def _markdown_names(folder: Path) -> list[str]:
    with contextlib.suppress(OSError):
        return sorted(name for name in os.listdir(folder) if name.endswith(".md"))
    return []
