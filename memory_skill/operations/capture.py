"""Turning the activity log on and off."""

from pathlib import Path
from typing import NamedTuple

from memory_skill import config
from memory_skill.model import PROJECT, USER
from memory_skill.operations.activity import log_path
from memory_skill.operations.settings import set_setting
from memory_skill.operations.workspace import Workspace, warn

_KEY = "auto_capture"


class Capture(NamedTuple):
    auto_capture: bool
    log: Path


def auto_capture(workspace: Workspace, on: bool | None, scope: str) -> Capture:
    """Either scope can turn it off, and neither can overrule the other's "off"."""
    if on is None:
        return Capture(workspace.settings.auto_capture, log_path(workspace))
    set_setting(workspace, scope, _KEY, on)
    files = {USER: workspace.user_config} | ({PROJECT: workspace.project_config} if workspace.project else {})
    off = [name for name, path in files.items() if config.read_json(path).get(_KEY) is False]
    if on and off:
        warn(f"{files[off[0]]} still turns it off. Run: memory-skill auto on --scope {off[0]}")
    return Capture(not off, log_path(workspace))
