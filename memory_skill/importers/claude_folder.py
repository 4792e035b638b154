"""Where Claude Code keeps its own memory of a project. A prompt hook may ask, so this imports little."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

# A longer folder name is cut here and given a hash, which the client does not document.
SLUG_CHARS = 200


def claude_home(environ: Mapping[str, str], home: Path) -> Path:
    return Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")


def claude_memory(repository: Path, environ: Mapping[str, str], home: Path) -> Path:
    """The folder, which may not exist. All worktrees share that of the main one, `repository`."""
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
