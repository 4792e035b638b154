"""The `apply_patch` format, in which the models of several hosts edit files."""

import re

_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$"


def patched_files(patch: str) -> tuple[str, ...]:
    """Return the paths that a patch changes."""
    return tuple(re.findall(_PATCHED_FILE, patch))
