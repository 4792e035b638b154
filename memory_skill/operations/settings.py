"""Changing a setting."""

import json
from pathlib import Path
from typing import Any

from memory_skill import config
from memory_skill.errors import ConfigError
from memory_skill.markdown.edit import line_ending
from memory_skill.model import PROJECT
from memory_skill.operations.workspace import Workspace
from memory_skill.store import files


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
