"""The commands about settings: `config`, `profile`, `config-hints` and `validate-config`."""

import contextlib
import json
from typing import Annotated, Any

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, argument, flag, option
from memory_skill.config import check_for
from memory_skill.errors import UsageError, warn
from memory_skill.model import PROJECT, USER, WriteScope

_ABOUT_A_PROJECT = ("memory_dir", "master", "default_branch", "fragments", "shared", "name")
_SWITCHES = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}


def config(
    key: Annotated[str | None, argument("[KEY]", "A setting. Without one, all are shown.")] = None,
    value: Annotated[str | None, argument("[VALUE]", "Its new value; JSON for a list or an object.")] = None,
    unset: Annotated[bool, flag("--unset", "Put the setting back to its default.")] = False,
    scope: Annotated[
        WriteScope | None,
        option("--scope", "SCOPE", "user, or project (the default for its name and layout)."),
    ] = None,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Show the settings, or set one.

    Example: memory-skill config prompt_recall off --scope project
    """
    if unset and (key is None or value is not None):
        raise UsageError("--unset takes the name of a setting, and no value.")
    memory, key = console.open_memory(path), key and key.replace("-", "_")
    if key is not None:
        check_for(key)
        if unset or value is not None:
            scope = scope or (PROJECT if key in _ABOUT_A_PROJECT else USER)
            written = memory.configure(
                {key: None if value is None else _parsed(key, value)}, scope=scope
            ).path
            if not unset and (winner := memory.config().set_in.get(key)) != str(written):
                warn(f"{console.short(written)} has the value now, but {winner} overrules it here.")
    settings, set_in = found = memory.config()
    if key is not None:
        found = found._replace(
            settings={key: settings[key]}, set_in={k: v for k, v in set_in.items() if k == key}
        )
    lines = (
        f"{name} = {json.dumps(now, ensure_ascii=False)}"
        + (f"  ({console.short(set_in[name])})" if name in set_in else "")
        for name, now in found.settings.items()
    )
    console.emit(as_json, found, lines)


def _parsed(key: str, typed: str) -> Any:
    """Return the first reading of a typed value that the setting takes: as it is, as a switch, as JSON."""
    readings: list[Any] = [typed, _SWITCHES.get(typed.lower())]
    with contextlib.suppress(ValueError, RecursionError):
        readings.append(json.loads(typed))
    return next((each for each in readings if each is not None and not check_for(key)(each)), typed)


def profile(
    skepticism: Annotated[
        int | None, option("--skepticism", "1-5", "Higher: beliefs gain less and lose more.")
    ] = None,
    literalism: Annotated[
        int | None, option("--literalism", "1-5", "Higher: evidence must share an entity to count.")
    ] = None,
    empathy: Annotated[
        int | None, option("--empathy", "1-5", "Higher: preferences and decisions weigh more.")
    ] = None,
    bias_strength: Annotated[
        float | None, option("--bias-strength", "0-1", "How much the three matter.")
    ] = None,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Show or set how readily evidence moves a belief.

    Example: memory-skill profile --skepticism 4
    """
    now = console.open_memory(path).profile(
        skepticism=skepticism, literalism=literalism, empathy=empathy, bias_strength=bias_strength
    )
    console.emit(as_json, now, (f"{name}: {value:g}" for name, value in now._asdict().items()))


def config_hints(
    host: Annotated[
        str | None, option("--host", "NAME", "Such as claude or codex. Inferred if left out.")
    ] = None,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Show which model each memory subagent should get.

    Example: memory-skill config-hints --host codex
    """
    hints = console.open_memory(path).config_hints(host)
    lines = [
        f"{action}: {model or 'the default model'}" + (f" ({preset})" if preset else "")
        for action, (preset, model) in (hints.actions | hints.overrides).items()
    ]
    host_line = f"host: {hints.host} ({hints.host_resolution})" if hints.host else "host: unknown"
    console.emit(as_json, hints, [host_line, *lines, f"config: {console.short(hints.config)}"])


def validate_config(path: Folder = None, as_json: Json = False) -> None:
    """Check the settings files and the profile. Exits 1 if one cannot be used.

    Example: memory-skill validate-config
    """
    done = console.open_memory(path).validate_config()
    console.emit(as_json, done, done.errors or ["The settings are valid."], int(not done.valid))
