"""Which model a host should give each memory subagent. The library itself calls none."""

from collections.abc import Iterator, Mapping
from typing import Any

from memory_skill import config
from memory_skill.agents import HOST_NAMES
from memory_skill.errors import ConfigError, UsageError, warn
from memory_skill.operations.upkeep.profile import closest, load_profile
from memory_skill.results.upkeep import ModelChoice, ModelHints, Validated
from memory_skill.workspace.workspace import Workspace

_PRESETS = ("strong", "balanced", "fast")
_DEFAULTS = {
    "actions": {"remember": "fast", "reflect": "strong", "maintain": "balanced", "promote": "balanced"},
    "overrides": {"remember_when_auto_reflect": "strong"},
}
# agentic-memory writes these into a new settings file, to be replaced. No host has such models.
_PLACEHOLDERS = {"strong": "reasoning", "balanced": "default", "fast": "fast"}
_LAYER_KEYS = ("default_preset", "presets", *_DEFAULTS)


def config_hints(workspace: Workspace, host: str | None) -> ModelHints:
    """Return the model for each action, by the person's own file: no project chooses what they spend."""
    path = workspace.user_config
    values = config.read_json(path)
    if error := next(_errors(values), None):
        raise ConfigError(f"{path}: {error} `memory-skill validate-config` lists every fault.")
    hosts = {name.lower(): layer for name, layer in (values.get("hosts") or {}).items()}
    host, resolution = _resolve_host(workspace, host)
    if host and host not in (*HOST_NAMES, *hosts):
        raise UsageError(
            f'There is no host {host!r}. Use one of {", ".join(HOST_NAMES)}, or add it to "hosts" in {path}.'
        )
    named = {
        name: model
        for name, model in (values.get("presets") or {}).items()
        if _PLACEHOLDERS.get(name) != model
    }
    layers = [_DEFAULTS, values | {"presets": named}, hosts.get(host) or {}]
    presets, default = _laid_over(layers, "presets"), _default_preset(layers)

    def choose(name: str | None) -> ModelChoice:
        name = name or default
        if name not in (*_PRESETS, *presets):
            return ModelChoice(None, name)
        return ModelChoice(name, presets.get(name) or presets.get(default))

    chosen = [
        {name: choose(_laid_over(layers, part)[name]) for name in _DEFAULTS[part]} for part in _DEFAULTS
    ]
    return ModelHints(host, resolution, path, *chosen)


def validate_config(workspace: Workspace) -> Validated:
    """Check the presets and the profile. An unknown key is only a warning."""
    path = workspace.user_config
    values = config.read_json(path)
    errors = [f"{path}: {error}" for error in _errors(values)]
    if not errors:
        for note in _doubts(values):
            warn(f"{path}: {note}")
    if workspace.project and workspace.project_config != path and not workspace.project_config.is_symlink():
        for key, value in config.read_json(workspace.project_config).items():
            if key not in ("version", "auto_capture") and not config.project_may_set(key, value):
                warn(f'{workspace.project_config}: "{key}" is ignored: a project cannot set it.')
    try:
        load_profile(workspace)
    except ConfigError as error:
        errors.append(str(error))
    return Validated(not errors, errors)


def _resolve_host(workspace: Workspace, given: str | None) -> tuple[str | None, str]:
    environ = workspace.environ
    for name, resolution in ((given, "argument"), (environ.get("MEMORY_SKILL_HOST"), "MEMORY_SKILL_HOST")):
        if name and name.strip():
            return name.strip().lower(), resolution
    if environ.get("MEMORY_SKILL_DISABLE_HOST_INFERENCE", "").strip().lower() in ("1", "true", "yes", "on"):
        return None, "disabled"
    # Cursor sets this in a person's terminal too, so it tells the host but not that an agent is calling.
    host = workspace.caller[0] or ("cursor" if environ.get("CURSOR_TRACE_ID") else None)
    return host, "inferred" if host else "none"


def _laid_over(layers: list[Any], part: str) -> dict[str, Any]:
    return {name: value for layer in layers for name, value in (layer.get(part) or {}).items()}


def _default_preset(layers: list[Any]) -> str:
    return next(
        (layer["default_preset"] for layer in reversed(layers) if layer.get("default_preset")), "balanced"
    )


def _errors(values: Mapping[str, Any]) -> Iterator[str]:
    if isinstance(version := values.get("version", 1), bool) or version != 1:
        yield '"version" must be 1.'
    yield from (own := list(_layer_errors([values], "")))
    if not isinstance(hosts := values.get("hosts"), dict | None):
        yield '"hosts" must be an object, like {"claude": {"presets": {"fast": "haiku"}}}.'
        return
    for host, layer in (hosts or {}).items():
        if not isinstance(layer, dict | None):
            yield f'"hosts.{host}" must be an object.'
        elif layer:
            yield from _layer_errors([{} if own else values, layer], f"hosts.{host}.")


def _layer_errors(layers: list[Any], prefix: str) -> Iterator[str]:
    """Yield the faults of the last layer."""
    layer = layers[-1]
    misshapen = [part for part in ("presets", *_DEFAULTS) if not isinstance(layer.get(part), dict | None)]
    yield from (f'"{prefix}{part}" must be an object of names.' for part in misshapen)
    if misshapen:
        return
    for part in ("presets", *_DEFAULTS):
        for name, value in (layer.get(part) or {}).items():
            if value is not None and not (isinstance(value, str) and value.strip()):
                yield f'"{prefix}{part}.{name}" must be a name in quotes.'
    presets = (*dict.fromkeys((*_PRESETS, *_laid_over(layers, "presets"))),)
    if layer.get("default_preset") not in (None, *presets):
        yield f'"{prefix}default_preset" must be one of {", ".join(presets)}.'


def _doubts(values: Mapping[str, Any]) -> Iterator[str]:
    hosts = values.get("hosts") or {}
    yield from _unknown(values, "", ("version", "hosts", *_LAYER_KEYS, *config.Settings._fields))
    if isinstance(job := values.get("backfill"), Mapping):
        yield from _unknown(job, "backfill.", ("command", "timeout_minutes"))
    yield from (
        f'"hosts.{h}" applies only when named with --host or MEMORY_SKILL_HOST.'
        for h in hosts
        if h.lower() not in HOST_NAMES
    )
    for prefix, layer in (("", values), *((f"hosts.{host}.", layer or {}) for host, layer in hosts.items())):
        yield from _unknown(layer, prefix, _LAYER_KEYS) if prefix else ()
        presets = (*_PRESETS, *_laid_over([values, layer], "presets"))
        for part, names in _DEFAULTS.items():
            yield from _unknown(layer.get(part) or {}, f"{prefix}{part}.", tuple(names))
            for name, value in (layer.get(part) or {}).items():
                if value and value not in presets and (meant := closest(value, presets)):
                    yield f'"{prefix}{part}.{name}" is taken as a model id. Did you mean "{meant}"?'


def _unknown(values: Mapping[str, Any], prefix: str, known: tuple[str, ...]) -> Iterator[str]:
    for key in values:
        if key not in known and not key.startswith(("$", "_", "//")):
            meant = closest(key, known)
            yield f'"{prefix}{key}" is ignored.' + (f' Did you mean "{meant}"?' if meant else "")
