"""Showing and changing the settings."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memory_skill import config
from memory_skill.checks import require
from memory_skill.config import read_json
from memory_skill.errors import ConfigError, UsageError
from memory_skill.gate.screen import screen_values
from memory_skill.markdown.edit import line_ending
from memory_skill.model import PROJECT, USER
from memory_skill.results.upkeep import Config, Configured
from memory_skill.store import files
from memory_skill.workspace.workspace import Workspace


def set_setting(workspace: Workspace, scope: str, key: str, value: Any) -> Path:
    """Set one key in a scope's settings file, or remove it for None, keeping all else as it is."""
    store = workspace.store(scope)
    path = store.inside(workspace.project_config) if scope == PROJECT else workspace.user_config
    file = files.read(path)
    values = config.read_json(path)
    if values.get(key) != value:
        config.checked({key: value}, path)
        indent = next((line[: len(line) - len(line.lstrip())] for line in file.text.splitlines()[1:2]), "")
        values = values | {key: value} if value is not None else {k: v for k, v in values.items() if k != key}
        text = json.dumps(values, indent=indent or 2, ensure_ascii=False) + "\n"
        try:
            files.save(file, text.replace("\n", line_ending(file.text)))
        except OSError as error:
            raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def current_config(workspace: Workspace) -> Config:
    """Return every setting as it holds here, and the file that each comes from."""
    paths = (workspace.user_config, *([workspace.project_config] if workspace.project else ()))
    set_in = {
        key: str(path)
        for path in paths
        for key, value in read_json(path).items()
        if key in config.Settings._fields and value is not None
        if path == workspace.user_config or config.project_may_set(key, value)
    }
    return Config(workspace.settings._asdict(), set_in)


def configure(workspace: Workspace, scope: str, settings: Mapping[str, Any], *, dry_run: bool) -> Configured:
    """Check the settings, and then write those that differ into a scope's file."""
    screen_values(settings, workspace.known_secrets)
    workspace.store(scope)
    for key, value in settings.items():
        _check(scope, key, value)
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


def _check(scope: str, key: str, value: Any) -> None:
    """Refuse a setting that would be ignored, or that would make every later command fail."""
    check = config.check_for(key)
    if value is None:
        return
    require(key, value, check)
    if scope == PROJECT and not config.project_may_set(key, value):
        raise UsageError(f"A project cannot set {key} to that, since it binds others. Use --scope user.")
    if key in ("memory_dir", "master"):
        parts = [part.lower() for part in Path(os.path.normpath(value)).parts]
        outside = os.path.isabs(value) or not parts or {"..", ".git"} & set(parts)
        if outside or (key == "master" and not value.endswith(".md")):
            raise UsageError(
                f"{key} must name {'a Markdown file' if key == 'master' else 'a folder'} inside the project."
            )


def working_scope(workspace: Workspace) -> str:
    """Return the scope for working state: the project's only where it has opted in."""
    return PROJECT if workspace.settings.shared and workspace.project else USER
