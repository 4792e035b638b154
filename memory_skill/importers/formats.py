"""Tells a source's format by its shape. A new format is one module and one line here."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from memory_skill.errors import MemorySkillError, NotFoundError, UsageError
from memory_skill.importers import documents, exported, graph, places, sections, universal
from memory_skill.importers.drafts import SourceContents, outside_link
from memory_skill.importers.folders import leaves, store_at
from memory_skill.model import USER
from memory_skill.results.transfer import Skipped

# Each returns None for a source that does not have its shape. Plain Markdown is tried last.
READERS: tuple[Callable[[Path], SourceContents | None], ...] = (
    exported.read,
    graph.read,
    universal.read,
    sections.read,
)


def read(path: Path, known: Collection[str] = ()) -> SourceContents:
    """Read a file, a folder of memory, or all the memory in a project. `known` are its .env secrets."""
    if not os.path.exists(path):
        raise NotFoundError(f"{path} does not exist. `memory-skill import` lists what it finds here.")
    if not (path.is_dir() or path.is_file()):
        raise UsageError(f"{path} is not a regular file. Save it as one, and import that.")
    return _read_project(path, known) if _is_project(path) else read_one(path, known)


def read_one(path: Path, known: Collection[str] = ()) -> SourceContents:
    """Read a file or a folder of memory."""
    if contents := next(filter(None, (reader(path) for reader in READERS)), None) or documents.read(
        path, known
    ):
        return contents
    raise UsageError(
        f"{path} is in no format that can be imported: Markdown, a Claude Code, gptme or agentic-memory "
        "folder, ai-universal-memory's .memory, an MCP knowledge graph, or an export. "
        "Write it as Markdown bullets and import those."
    )


def _is_project(folder: Path) -> bool:
    """Return whether a folder is a project, of which only the known places are memory."""
    if not folder.is_dir() or documents.mostly_notes(folder):
        return False
    if (store := store_at(folder.resolve(), USER)) and store.folder == folder.resolve():
        return False
    return (folder / ".git").exists() or any(
        path.name != "MEMORY.md" and not places.is_anywhere(path) for path in places.in_project(folder)
    )


def _read_project(root: Path, known: Collection[str]) -> SourceContents:
    paths = places.in_project(root)
    if not paths:
        raise UsageError(f"{root} is a project with no memory in the usual places. Name a file to import.")
    if root / "MEMORY.md" in paths and store_at(root.resolve(), USER):
        paths = [path for path in paths if path != root / "memory"]  # the master brings its section files
    formats, drafts, skipped = [], [], []
    for path in paths:
        name = path.relative_to(root).as_posix()
        if leaves(path, root):
            skipped.append(outside_link(name))
            continue
        try:
            contents = read_one(path, known)
        except MemorySkillError as error:
            skipped.append(Skipped(name, "unreadable", str(error)))
            continue
        prefix = f"{name}/" if path.is_dir() else name.removesuffix(path.name)
        formats.append(contents.format)
        drafts += [draft._replace(where=prefix + draft.where) for draft in contents.drafts]
        skipped += [skip._replace(where=prefix + skip.where) for skip in contents.skipped]
    if not formats:
        raise UsageError(f"{skipped[0].where}: {skipped[0].reason}")
    return SourceContents(", ".join(dict.fromkeys(formats)), drafts, skipped)
