"""The viewer: one HTML file that needs no network. Its template, style and scripts are beside this file."""

import base64
import hashlib
from collections.abc import Collection, Sequence
from importlib import resources
from string import Template
from typing import Any, NamedTuple

from memory_skill.model import Entry
from memory_skill.output.data import to_data
from memory_skill.output.safe import safe_json

MARK = "<!-- A page written by memory-skill view."
_SCRIPTS = ("parts.js", "views.js", "detail.js", "main.js")
_NOT_SHOWN = (
    "session",
    "project_keys",
    "meta",
    "rev",
    "version",
    "live",
    "global",
    "supersedes",
    "derived_from",
)


class Shown(NamedTuple):
    entry: Entry
    replaces: Sequence[str] = ()
    grounds: Sequence[tuple[str, str]] = ()  # how another entry bears on this one, and its id


def render(shown: Sequence[Shown], project: str | None, today: str, known: Collection[str]) -> str:
    """`known` are the secret values to mask. The page's policy lets no script run but ours."""
    defaults = _fields(Shown(Entry("")))
    entries = [
        {key: value for key, value in _fields(each).items() if value != defaults[key]} for each in shown
    ]
    data = {"project": project, "today": today, "defaults": defaults, "entries": entries}
    style = _asset("style.css")
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'",
        style=style,
        script=script,
        data=safe_json(data, known).replace("<", "\\u003c"),
    )


def _fields(shown: Shown) -> dict[str, Any]:
    fields = {key: value for key, value in to_data(shown.entry).items() if key not in _NOT_SHOWN}
    return fields | {"replaces": to_data(shown.replaces), "grounds": to_data(shown.grounds)}


def _asset(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
