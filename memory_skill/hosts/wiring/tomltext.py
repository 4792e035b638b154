"""Adds and removes one table of a TOML file, leaving the other bytes as they are.

The table is found by its header rather than by marker comments: Codex appends tables of its own to this
file, and they could land between two markers. Every edit is checked by parsing the result.
"""

import json
import re
import tomllib
from typing import Any

from memory_skill.errors import ConfigError
from memory_skill.hosts.wiring.markers import append_paragraph, cut_paragraph


def load(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"is not valid TOML ({error}); correct it") from None


def pairs(values: dict[str, Any]) -> str:
    """Return lines of `key = value`. Strings and lists of them are spelled the same in JSON and in TOML."""
    return "\n".join(f"{key} = {json.dumps(value)}" for key, value in values.items())


def add_table(text: str, parent: str, name: str, values: dict[str, Any]) -> str:
    edited = append_paragraph(text, f"[{parent}.{name}]\n{pairs(values)}")
    try:
        load(edited)
    except ConfigError:
        raise ConfigError(f"writes {parent} inline; give each one a [{parent}.NAME] table") from None
    return edited


def remove_table(text: str, parent: str, name: str) -> str:
    """Remove a table and its subtables. Comments that follow them belong to what comes next, and stay."""
    expected = load(text)
    del expected[parent][name]
    header = rf"""\[{parent}\.["']?{re.escape(name)}["']?[\].][^\r\n]*"""
    setting = r"(?:\r?\n[ \t]*(?:#[^\r\n]*)?)*\r?\n[ \t]*[^\[#\s][^\r\n]*"
    table = re.compile(rf"^{header}(?:{setting})*", re.MULTILINE)
    while found := table.search(text):
        text = cut_paragraph(text, *found.span())
    if {parent: {}} | load(text) != expected:
        raise ConfigError(f"writes {parent}.{name} in a form that cannot be cut out; remove it by hand")
    return text
