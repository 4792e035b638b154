"""What wiring needs to know of a project, and the settings that `install` leaves in it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory_skill.config import read_json
from memory_skill.gate.screen import screen_values
from memory_skill.model import PROJECT
from memory_skill.operations.settings import set_setting
from memory_skill.operations.workspace import Workspace
from memory_skill.store.store import Store


class Layout(NamedTuple):
    root: Path
    user: Store
    project: Store | None


class Configured(NamedTuple):
    path: Path
    is_new: bool
    keys: tuple[str, ...]  # those that change


def layout(workspace: Workspace) -> Layout:
    return Layout(workspace.root, workspace.user, workspace.project)


def configure(workspace: Workspace, scope: str, settings: Mapping[str, Any], *, dry_run: bool) -> Configured:
    screen_values(settings, workspace.known_secrets)
    path = workspace.project_config if scope == PROJECT else workspace.user_config
    is_new = not path.exists()
    if scope == PROJECT and is_new and workspace.repository is None:
        # Without git this file is what marks the root, so it is written even with nothing new to say.
        settings = {"shared": workspace.settings.shared, **settings}
    present = read_json(path)
    changed = {key: value for key, value in settings.items() if present.get(key) != value}
    if not dry_run:
        for key, value in changed.items():
            set_setting(workspace, scope, key, value)
    return Configured(path, is_new, tuple(changed))
