"""The checks that need only the entry itself: size, encoding and secrets, in every field."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from memory_skill.errors import RefusedError, SecretError, UsageError
from memory_skill.gate import limits, secrets
from memory_skill.model import Entry

_GENERATED = ("id", "scope", "section", "status", "project_keys", "marks")
# The opening of our fence, however a host has escaped it, or the start of a line that shows an entry.
_OUR_OUTPUT = (
    r"memory-data note=.{1,8}Saved notes"
    r"|(?m:^[0-9a-z]{10}(?:\.[0-9a-z]{6})? (?:\d{4}-\d\d-\d\d|undated) (?:user|project|root) \()"
)


def screen(entry: Entry, known: Collection[str]) -> None:
    """Raise unless the entry may be stored. `known` are the secret values of the project's .env files."""
    _screen(_own_fields(entry), known)


def screen_values(values: Mapping[str, Any], known: Collection[str]) -> None:
    """Raise unless a caller's fields may be stored. Call it before any message could repeat a secret."""
    _screen(values, known)
    if isinstance(text := values.get("text"), str) and re.search(_OUR_OUTPUT, text):
        raise RefusedError(
            "Refused: this text is memory-skill's own output, and what it quotes is stored already. "
            "Give only what is new, in your own words."
        )


def _screen(values: Mapping[str, Any], known: Collection[str]) -> None:
    fields = list(_strings(values))
    limits.check_entry_size(sum(len(value.strip()) for field, value in fields if field == "text"))
    limits.check_entry_size(sum(len(value) for field, value in fields if field != "text"), "tags")
    for field, value in fields:
        try:
            value.encode()
        except UnicodeEncodeError:
            raise UsageError(f"The entry's {field} is not valid UTF-8. Convert it, and try again.") from None
        if findings := secrets.find(value, known):
            raise SecretError(
                f"Refused: a secret ({findings[0].kind}) in the entry's {field}. Nothing was stored. "
                "Say where the secret is kept instead of giving its value."
            )


def _own_fields(entry: Entry) -> dict[str, Any]:
    return {
        field: value for field, value in zip(entry._fields, entry, strict=True) if field not in _GENERATED
    }


def _strings(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for field, value in values.items():
        if not value:
            continue
        if isinstance(value, str):
            yield field, value
        elif isinstance(value, Mapping):
            yield from ((field, f"{key}: {item}") for key, item in value.items())
        elif isinstance(value, Collection):
            yield field, ", ".join(map(str, value))
