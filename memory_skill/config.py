"""Settings: the person's `memory-skill.config.json`, with the project's laid over it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory_skill.errors import ConfigError

FILE_NAME = "memory-skill.config.json"

_EMPTY: Mapping[str, Any] = {}


class Settings(NamedTuple):
    memory_dir: str = "memory"
    master: str = "MEMORY.md"
    default_branch: str = ""
    fragments: bool = True
    shared: bool = False
    name: str = ""
    aliases: Mapping[str, list[str]] = _EMPTY
    brief_characters: int | None = None
    contents_bytes: int = 7_000
    auto_capture: bool = True
    prompt_recall: str = "every"
    chats: str = "off"
    nudge: bool = False
    backend: str = "auto"
    model: str = ""
    roots: tuple[str, ...] = ()
    backfill: Mapping[str, Any] = _EMPTY
    lock_timeout: float = 30.0


# A project's file comes from other people. It may not run a command, read outside the repository,
# choose a model to download, or turn on something that the person has to opt in to.
PROJECT_KEYS = (
    "memory_dir", "master", "default_branch", "fragments", "shared", "name", "aliases", "brief_characters",
    "contents_bytes",
)  # fmt: skip
_CHOICES = {
    "chats": ("off", "search", "keep"),
    "prompt_recall": ("every", "first", "off"),
    "backend": ("auto", "lexical", "semantic"),
}


def load_settings(user_file: Path, project_file: Path | None) -> Settings:
    values = checked(read_json(user_file), user_file)
    if project_file:
        shared = checked(read_json(project_file), project_file)
        shared["aliases"] = {**shared.get("aliases", {}), **values.get("aliases", {})}
        values |= {key: value for key, value in shared.items() if key in PROJECT_KEYS}
        if shared.get("auto_capture") is False:
            values["auto_capture"] = False
        if shared.get("prompt_recall") == "off":
            values["prompt_recall"] = "off"
    return Settings(**values)


def read_json(path: Path) -> dict[str, Any]:
    """The object in a settings file, in any encoding that JSON allows. A missing file has no keys."""
    try:
        data = path.read_bytes() if path.is_file() else b""
        values = json.loads(data) if data.strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n") else {}
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path}:{error.lineno}: {json_fault(error)}. Mend or remove the file.") from None
    except (ValueError, RecursionError):
        raise ConfigError(f"{path} is not UTF-8 JSON. Save it as UTF-8.") from None
    if not isinstance(values, dict):
        raise ConfigError(f"{path} must hold a JSON object, in braces.")
    return values


def json_fault(error: json.JSONDecodeError) -> str:
    """Name the usual slips, which the parser reports as a missing something else."""
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(("//", "/*", "#")):
        return "JSON does not allow comments"
    if (before.endswith(",") and after.startswith(("}", "]"))) or "trailing comma" in error.msg:
        return "JSON does not allow a comma before a closing bracket"
    if after.startswith(("'", "“", "”", "‘")):
        return "JSON needs straight double quotes"
    return f"not valid JSON at column {error.colno} ({error.msg})"


def checked(values: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """The keys that are settings, each of the right type. Other keys belong to other readers."""
    result = {}
    for key, default in Settings._field_defaults.items():
        if (value := values.get(key)) is None:
            continue
        if expected := _expected(key, value, default):
            raise ConfigError(f'{path}: "{key}" must be {expected}.')
        result[key] = tuple(value) if isinstance(value, list) else value
    return result


def _expected(key: str, value: Any, default: Any) -> str | None:
    if key in _CHOICES:
        return None if value in _CHOICES[key] else f"one of {', '.join(_CHOICES[key])}"
    if key == "aliases":
        fits = isinstance(value, dict) and all(map(_is_strings, value.values()))
        return None if fits else 'like {"postgres": ["pg", "psql"]}'
    match default:
        case bool():
            return None if isinstance(value, bool) else "true or false"
        case int() | None:
            return None if type(value) is int and value > 0 else "a whole number above 0"
        case float():
            return None if type(value) in (int, float) and value > 0 else "a number above 0"
        case str():
            return None if isinstance(value, str) else "a string"
        case tuple():
            return None if _is_strings(value) else "a list of strings"
    return None if isinstance(value, dict) else "an object"


def _is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
