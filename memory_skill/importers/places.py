"""Where other tools keep memory. A prompt hook may ask, so this imports little."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from memory_skill.importers.folders import MARKDOWN
from memory_skill.store.places import is_about_ram

# Claude Code cuts a longer folder name here and gives it a hash, which it does not document.
SLUG_CHARS = 200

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


def claude_home(environ: Mapping[str, str], home: Path) -> Path:
    return Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")


def codex_home(environ: Mapping[str, str], home: Path) -> Path:
    return Path(environ.get("CODEX_HOME") or home / ".codex")


def claude_memory(repository: Path, environ: Mapping[str, str], home: Path) -> Path:
    """Its memory of a project, which may not exist. Worktrees share that of the main one, `repository`."""
    config = claude_home(environ, home)
    # Not the project's settings: they come with a clone, and could name any folder.
    if moved := _moved(config / "settings.json"):
        return home / moved.removeprefix("~/")
    slug = re.sub(r"[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", str(repository))
    if len(slug) > SLUG_CHARS:
        matches = list(config.glob(f"projects/{slug[:SLUG_CHARS]}*/memory"))
        if len(matches) == 1:
            return matches[0]
    return config / "projects" / slug / "memory"


def _moved(settings: Path) -> str:
    try:
        folder = json.loads(settings.read_bytes())["autoMemoryDirectory"]
    except (OSError, ValueError, LookupError, TypeError):
        return ""
    return folder if isinstance(folder, str) else ""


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
        codex_home(environ, home) / "AGENTS.md",
        Path(environ.get("GEMINI_CLI_HOME") or home) / ".gemini" / "GEMINI.md",
        home / ".config" / "gptme" / "memory",
    )
    return [path for path in paths if os.path.exists(path)]


def _is_something_else(path: Path) -> bool:
    """A `memory/` of source code, or a MEMORY.md about allocation."""
    if path.name == "memory" and path.is_dir():
        return any(file.suffix.lower() not in _DATA for file in path.iterdir())
    return path.name == "MEMORY.md" and is_about_ram(path)
