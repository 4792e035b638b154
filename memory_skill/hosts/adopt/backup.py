"""Takes a rival's wiring away, and puts it back. The backup is private, and outside any repository."""

import json
import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from memory_skill.config import read_json
from memory_skill.errors import ConfigError
from memory_skill.hosts.adopt import rivals
from memory_skill.hosts.adopt.rivals import Wiring
from memory_skill.hosts.wiring.host import InstallRoot
from memory_skill.hosts.wiring.staged import FAILED, UPDATED, Change, StagedEdits, read, real_path
from memory_skill.store import files
from memory_skill.store.places import folder_key, state_folder

_LIST = "wiring.json"


def folder(root: InstallRoot) -> Path:
    """Return where the wiring that was taken from this root is kept."""
    return state_folder() / "adopted" / folder_key(root.path / "wiring")


def take_away(root: InstallRoot, wiring: Wiring) -> None:
    """Back up one piece of wiring, then remove it. Raises `ConfigError` or `OSError` if it cannot."""
    kept = _listed(root)
    item = {"rival": wiring.rival.name, "part": wiring.part, "path": str(wiring.path)}
    if wiring.whole:
        real_path(root, wiring.path.parent)  # the folder itself may be a link, and is moved as one
        copy = f"{os.urandom(4).hex()}-{wiring.path.name}"
        _save(root, [*kept, item | {"copy": copy}])
        shutil.move(wiring.path, folder(root) / copy)
        with suppress(OSError):
            wiring.path.parent.rmdir()  # if that has left it empty
        return
    _save(root, [*kept, item | {"before": read(real_path(root, wiring.path)).text}])
    staged = StagedEdits(root)
    staged.edit(wiring.part, wiring.path, partial(rivals.without, wiring))
    if failures := [change.reason for change in staged.commit() if change.reason]:
        _save(root, kept)
        raise ConfigError(failures[0])


def restore(root: InstallRoot, *, dry_run: bool) -> list[Change]:
    """Put back all that was taken away, last first. What cannot go back stays in the backup."""
    changes, left = [], list[dict[str, Any]]()
    listed = _listed(root)
    for item in reversed(listed):
        rival = next(rival for rival in rivals.RIVALS if rival.name == item["rival"])
        wiring = Wiring(rival, item["part"], Path(item["path"]), whole="copy" in item)
        change = Change(root.show(wiring.path), UPDATED, (f"{rival.name}'s {wiring.part}, restored",))
        try:
            if not dry_run:
                _put_back(root, wiring, item)
        except (ConfigError, OSError) as error:
            why = getattr(error, "strerror", None) or error
            change = change._replace(action=FAILED, reason=f"was not restored ({why}); see {folder(root)}")
            left.insert(0, item)
        changes.append(change)
    if left:
        _save(root, left)
    elif listed and not dry_run:
        shutil.rmtree(folder(root))
    return changes


def _put_back(root: InstallRoot, wiring: Wiring, item: dict[str, Any]) -> None:
    if wiring.whole:
        if os.path.lexists(copy := folder(root) / item["copy"]):  # else the move was cut short
            if os.path.lexists(wiring.path):
                raise ConfigError("something else stands there now")
            real_path(root, wiring.path.parent).mkdir(parents=True, exist_ok=True)
            shutil.move(copy, wiring.path)
        return
    before = item["before"]

    def restored(text: str) -> str:
        is_as_left = text.strip() == rivals.without(wiring, before).strip()
        return str(before) if is_as_left else rivals.put_back(wiring, before, text)

    staged = StagedEdits(root)
    staged.edit(wiring.part, wiring.path, restored)
    if failures := [change.reason for change in staged.commit() if change.reason]:
        raise ConfigError(failures[0])


def _listed(root: InstallRoot) -> list[dict[str, Any]]:
    return list(read_json(folder(root) / _LIST).get("wiring", []))


def _save(root: InstallRoot, items: list[dict[str, Any]]) -> None:
    files.make_folder(folder(root), 0o700)  # a settings file may hold keys
    files.save(files.read(folder(root) / _LIST), json.dumps({"wiring": items}, indent=2))
