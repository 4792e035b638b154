"""The note that `install` leaves in each host's folder, of what the wiring itself cannot tell.

`parts` lets `doctor` tell a part that is lost from one never wanted. `were_empty` lets `uninstall` tell an
empty file, folder or JSON container that was there before from one that we made.
"""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from memory_skill.hosts.wiring.edits import peek_json
from memory_skill.hosts.wiring.host import PARTS, FileEdit, Host, InstallRoot


def path(host: Host, root: InstallRoot) -> Path:
    return host.folder(root) / "memory-skill.json"


def parts(host: Host, root: InstallRoot) -> list[Any] | None:
    """Return the parts that a host was given, or None when its record is damaged."""
    listed = peek_json(path(host, root), "parts")
    return listed if isinstance(listed, list) else None


def were_empty(host: Host, root: InstallRoot) -> dict[str, list[str]]:
    """Return the files and folders that were there but empty, with JSON pointers to a file's containers."""
    listed = peek_json(path(host, root), "were_empty")
    pairs = listed.items() if isinstance(listed, dict) else ()
    return {name: list(map(str, inside)) for name, inside in pairs if isinstance(inside, list)}


def edit(host: Host, root: InstallRoot, given: Collection[str], empty: Mapping[str, list[str]]) -> FileEdit:
    """Return the edit that writes a host's record."""
    record: dict[str, Any] = {"parts": [part for part in PARTS if part in given]}
    if empty:
        record["were_empty"] = dict(sorted(empty.items()))

    def add(text: str) -> str:
        with suppress(ValueError):
            if json.loads(text) == record:  # a formatter may have laid it out anew
                return text
        return json.dumps(record) + "\n"

    return FileEdit("record", path(host, root), add, lambda text, keep=(): "")
