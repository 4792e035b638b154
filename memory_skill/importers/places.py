"""Where other tools keep memory."""

import os
from collections.abc import Mapping
from pathlib import Path

from memory_skill.importers.claude_folder import claude_home
from memory_skill.importers.folders import MARKDOWN
from memory_skill.store.places import is_about_ram

_IN_PROJECT = (
    ".memory",
    "memory",
    ".claude/memory",
    "MEMORY.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
    "AGENTS.md",
    "GEMINI.md",
)
_DATA = (*MARKDOWN, ".json", ".jsonl", ".lock", ".txt", "")


def in_project(root: Path) -> list[Path]:
    """The places that exist, each once: CLAUDE.md is often a link to AGENTS.md."""
    found: dict[str, Path] = {}
    for path in (root / name for name in _IN_PROJECT):
        if os.path.exists(path) and not _is_something_else(path):
            found.setdefault(os.path.realpath(path), path)
    return list(found.values())


def for_every_project(environ: Mapping[str, str], home: Path) -> list[Path]:
    """The person's own instructions and memory, which their tools apply everywhere."""
    paths = (
        claude_home(environ, home) / "CLAUDE.md",
        Path(environ.get("CODEX_HOME") or home / ".codex") / "AGENTS.md",
        Path(environ.get("GEMINI_CLI_HOME") or home) / ".gemini" / "GEMINI.md",
        home / ".config" / "gptme" / "memory",
    )
    return [path for path in paths if os.path.exists(path)]


def _is_something_else(path: Path) -> bool:
    """A `memory/` of source code, or a MEMORY.md about allocation."""
    if path.name == "memory" and path.is_dir():
        return any(file.suffix.lower() not in _DATA for file in path.iterdir())
    return path.name == "MEMORY.md" and is_about_ram(path)
