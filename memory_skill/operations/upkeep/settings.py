"""Changing a setting."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memory_skill import config
from memory_skill.config import read_json
from memory_skill.errors import ConfigError
from memory_skill.gate.screen import screen_values
from memory_skill.markdown.edit import line_ending
from memory_skill.model import PROJECT, USER
from memory_skill.results.upkeep import Configured
from memory_skill.store import files
from memory_skill.workspace.workspace import Workspace


def set_setting(workspace: Workspace, scope: str, key: str, value: Any) -> Path:
    """Set one key in a scope's settings file, keeping its other keys, its indent and its encoding."""
    store = workspace.store(scope)
    path = store.inside(workspace.project_config) if scope == PROJECT else workspace.user_config
    file = files.read(path)
    values = config.read_json(path)
    if values.get(key) != value:
        config.checked({key: value}, path)
        indent = next((line[: len(line) - len(line.lstrip())] for line in file.text.splitlines()[1:2]), "")
        text = json.dumps(values | {key: value}, indent=indent or 2, ensure_ascii=False) + "\n"
        try:
            files.save(file, text.replace("\n", line_ending(file.text)))
        except OSError as error:
            raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error
    return path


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


def working_scope(workspace: Workspace) -> str:
    """The project's, only where it has opted in."""
    return PROJECT if workspace.settings.shared and workspace.project else USER
