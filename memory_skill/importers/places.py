"""Where other tools keep memory. A prompt hook may ask, so this imports little."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from memory_skill.importers.folders import MARKDOWN, note_files
from memory_skill.store.foreign import foreign_contents, head
from memory_skill.store.places import is_about_ram

# Claude Code cuts a longer folder name here and gives it a hash, which it does not document.
SLUG_CHARS = 200

_MEMORY = (
    *(".memory", "memory", ".claude/memory", "MEMORY.md", "memory-bank", "memory_bank", "cline_docs"),
    *(".serena/memories", ".learnings", "tasks/lessons.md"),
)
# Any folder may have these, so they do not make it a project.
_ANYWHERE = (
    *(
        f"{parent}{name}"
        for parent in ("", "doc/", "docs/", "doc/architecture/", "docs/architecture/", "architecture/")
        for name in ("adr", "adrs", "ADR", "ADRs", "decisions", "decision-records", "architecture-decisions")
    ),
    *(".adr", "memory.jsonl", "memory.json", ".aim/memory.jsonl", "docs/memory-bank"),
)
_DAILY = ("notes", "journal", "daily", "daily-notes", "notes/daily", "docs/journal")
# The hosts give these to the agent themselves.
_INSTRUCTIONS = (
    *("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md"),
    *(".claude/rules", ".cursor/rules", ".cursorrules", ".clinerules", ".roo/rules"),
)
_SERVER_FILES = (".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".gemini/settings.json")
_DATA = (*MARKDOWN, ".json", ".jsonl", ".lock", ".txt", "")


def claude_home(environ: Mapping[str, str], home: Path) -> Path:
    return Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")


def codex_home(environ: Mapping[str, str], home: Path) -> Path:
    return Path(environ.get("CODEX_HOME") or home / ".codex")


def claude_memory(repository: Path, environ: Mapping[str, str], home: Path) -> Path:
    """Return Claude Code's memory folder for a project, which may not exist. Worktrees share one."""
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


def gptme_memory(environ: Mapping[str, str], home: Path) -> Path:
    """Return where gptme keeps its memory of the person."""
    return Path(environ.get("XDG_CONFIG_HOME") or home / ".config") / "gptme" / "memory"


def _moved(settings: Path) -> str:
    try:
        folder = json.loads(settings.read_bytes())["autoMemoryDirectory"]
    except (OSError, ValueError, LookupError, TypeError):
        return ""
    return folder if isinstance(folder, str) else ""


def in_project(root: Path) -> list[Path]:
    """Return the places that exist, each once: CLAUDE.md is often a link to AGENTS.md."""
    found: dict[object, Path] = {}
    for path in (root / name for name in (*_MEMORY, *_INSTRUCTIONS, *_ANYWHERE, *_DAILY, *_configured(root))):
        if os.path.exists(path) and not _is_something_else(path):
            status = os.stat(path)  # `adr` and `ADR` are one folder on most Macs
            found.setdefault((status.st_dev, status.st_ino), path)
    return list(found.values())


def is_anywhere(path: Path) -> bool:
    """Return whether a place has a name that occurs outside projects too."""
    return path.as_posix().endswith(tuple(f"/{name}" for name in (*_ANYWHERE, *_DAILY)))


def is_instructions(path: Path) -> bool:
    """Return whether a place holds instructions, which a host loads without our help."""
    return path.as_posix().endswith(tuple(f"/{name}" for name in _INSTRUCTIONS))


def _configured(root: Path) -> list[str]:
    """Return the places in the project that adr-tools and the MCP memory server have been told to use."""
    named = head(root / ".adr-dir").decode(errors="replace").splitlines()[:1]
    for name in _SERVER_FILES:
        named += re.findall(
            r'"MEMORY_FILE_PATH"\s*:\s*"([^"\\]+)"', head(root / name).decode(errors="replace")
        )
    paths = (Path(os.path.normpath(root / re.sub(r"^\$\{\w+\}/", "", name.strip()))) for name in named)
    return [path.relative_to(root).as_posix() for path in paths if root in path.parents]


def for_every_project(environ: Mapping[str, str], home: Path) -> list[Path]:
    """Return the person's own instructions and memory, which their tools apply everywhere."""
    paths = (
        claude_home(environ, home) / "CLAUDE.md",
        codex_home(environ, home) / "AGENTS.md",
        Path(environ.get("GEMINI_CLI_HOME") or home) / ".gemini" / "GEMINI.md",
        claude_home(environ, home) / "rules",
        gptme_memory(environ, home),
    )
    return [path for path in paths if os.path.exists(path)]


def _is_something_else(path: Path) -> bool:
    """Return whether only its name fits, as with a `memory/` of code or a MEMORY.md about allocation."""
    if path.name == "memory" and path.is_dir():
        is_data = all(file.suffix.lower() in _DATA for file in path.iterdir())
        return not (is_data or foreign_contents(path))
    if path.name in ("memory.json", "memory.jsonl"):
        return b'"entityType"' not in head(path)
    if path.as_posix().endswith(tuple(f"/{name}" for name in _DAILY)):
        return not (path.is_dir() and any(re.match(r"\d{4}-\d\d-\d\d", name) for name in os.listdir(path)))
    if is_anywhere(path):
        return not (path.is_dir() and note_files(path))
    return path.name == "MEMORY.md" and is_about_ram(path)
