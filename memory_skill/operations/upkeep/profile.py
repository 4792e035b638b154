"""The person's disposition, in `profile.json`: how readily evidence moves a belief."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memory_skill import checks, config
from memory_skill.errors import ConfigError, warn
from memory_skill.markdown.edit import line_ending
from memory_skill.results.upkeep import Profile
from memory_skill.store import files
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.commit import exclusively

FILE_NAME = "profile.json"


def load_profile(workspace: Workspace) -> Profile:
    path = workspace.home / FILE_NAME
    return _read(config.read_json(path), path)


def set_profile(workspace: Workspace, given: Mapping[str, Any]) -> Profile:
    """Change the values that are given, and keep all else in the file."""
    changes = {name: value for name, value in given.items() if value is not None}
    for name, value in changes.items():
        checks.require(name, value, _check(name))
    if not changes:
        return load_profile(workspace)
    path = workspace.home / FILE_NAME
    with exclusively(workspace, workspace.user):
        file = files.read(path)
        values = config.read_json(path) | changes
        profile = _read(values, path)
        text = json.dumps(values, indent=2, ensure_ascii=False) + "\n"
        files.save(file, text.replace("\n", line_ending(file.text)))
    return profile


def _read(values: Mapping[str, Any], path: Path) -> Profile:
    """Check and return a profile, whose traits may also stand in an object called `disposition`."""
    nested = values.get("disposition")
    values = {**(nested if isinstance(nested, dict) else {}), **values}
    known = {name: values[name] for name in Profile._fields if values.get(name) is not None}
    for name, value in known.items():
        if expected := _check(name)(value):
            raise ConfigError(f'{path}: "{name}" must be {expected}. Set it with `memory-skill profile`.')
    for name in sorted(values.keys() - {*Profile._fields, "disposition"}):
        if meant := closest(name, Profile._fields):
            warn(f'{path}: "{name}" is ignored. Did you mean "{meant}"?')
    return Profile(**known)


def closest(name: str, choices: tuple[str, ...]) -> str | None:
    """The choice that a name is probably a slip for."""
    import difflib

    return next(iter(difflib.get_close_matches(name.lower(), choices, 1, 0.75)), None)


def _check(name: str) -> checks.Check:
    """Return the check for a value of the profile. JSON may spell a trait as 4.0."""
    trait = checks.whole_number(1, 5)
    return (
        checks.fraction
        if name == "bias_strength"
        else lambda v: trait(int(v) if type(v) is float and v.is_integer() else v)
    )
