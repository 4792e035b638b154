"""The cache and state folders, and names for files in them.

A hook with nothing to say needs these before anything else, so they are plain strings: `pathlib` alone would
add a fifth to its time.
"""

import os
import sys
import zlib
from collections.abc import Mapping

APPLICATION = "memory-skill"


def cache_folder(environ: Mapping[str, str]) -> str:
    """Return the folder for what can be made again from the memory files."""
    if moved := environ.get("MEMORY_SKILL_CACHE"):
        return os.path.realpath(os.path.expanduser(moved))
    if folder := _on_linux("XDG_CACHE_HOME", ".cache"):
        return folder
    import platformdirs

    return platformdirs.user_cache_dir(APPLICATION, appauthor=False)


def state_folder() -> str:
    """Return the folder for logs and for what hooks know of sessions."""
    if folder := _on_linux("XDG_STATE_HOME", ".local/state"):
        return folder
    import platformdirs

    return platformdirs.user_state_dir(APPLICATION, appauthor=False)


def _on_linux(variable: str, default: str) -> str | None:
    """Return what platformdirs would say in the plain case. Importing it takes as long as Python's start."""
    base = os.environ.get(variable) or os.path.join(os.environ.get("HOME", ""), default)
    plain = sys.platform == "linux" and "ANDROID_ROOT" not in os.environ and os.path.isabs(base)
    return os.path.join(base, APPLICATION) if plain else None


def checksum(name: str | os.PathLike[str]) -> str:
    """Return 16 characters that stand for a path or a text. Not a hash: `hashlib` is slow to import."""
    data = name.encode(errors="replace") if isinstance(name, str) else os.fsencode(name)
    return f"{zlib.adler32(data):08x}{zlib.crc32(data):08x}"
