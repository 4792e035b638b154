"""The commands about settings: `profile`, `config-hints` and `validate-config`."""

from typing import Annotated

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, option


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
        str | None, option("--host", "NAME", "claude, codex, cursor or gemini. Inferred if left out.")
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
