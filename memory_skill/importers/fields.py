"""Frontmatter as models and people write it, which is often not valid YAML.

YAML rejects a description with a colon in it and silently cuts one at ` #12`. So each field is
parsed alone, where it cannot take the others down, and prose is taken as it stands.
"""

import re
import textwrap
from collections.abc import Iterator

import yaml
from frontmatter.default_handlers import YAMLHandler

Fields = dict[str, str | list[str]]

PROSE = ("name", "title", "description", "recheck")
# Deeper maps are kept as text. Real files use two levels.
MAX_DEPTH = 4

_KEY = re.compile(r"""["']?(\w[\w.-]*)["']?[ \t]*:(?:[ \t\xa0]+|$)""", re.MULTILINE)
_ONE_WORD = re.compile(r"\w[\w.:+-]*")  # most values are, and the parser would take most of the time
_QUOTED = re.compile(r"""(".*"|'.*')|[|>][+\-\d]{0,2}[ \t]*\n.*""", re.DOTALL)
# `#12` and `#ops` are text, and only `# ` opens a comment. A noncharacter hides the former from YAML.
_HASH_IN_TEXT = re.compile(r"(?<!\S)(?=#\S)")
_GUARD = "\ufdd0"
_HANDLER = YAMLHandler()


def split_fields(text: str) -> tuple[Fields, str]:
    """Return the frontmatter and the body. Nested keys are joined with dots, as in `metadata.type`."""
    start = text.lstrip()
    if not _HANDLER.detect(start):
        return {}, text
    try:
        block, body = _HANDLER.split(start)
    except ValueError:
        return {}, text
    # Between two rules may stand a heading and prose, which belong to the body.
    if block.strip() and not _is_map(block):
        return {}, text
    return dict(_fields(textwrap.dedent(block), "")), body


def _is_map(block: str) -> bool:
    lines = (line.strip() for line in block.split("\n"))
    return bool(_KEY.match(next((line for line in lines if line and not line.startswith("#")), "")))


def _fields(block: str, prefix: str) -> Iterator[tuple[str, str | list[str]]]:
    for key, raw in _chunks(block):
        inline, _, below = raw.partition("\n")
        nested = not inline.strip() or inline.startswith("#")
        if key not in PROSE and nested and _is_map(below) and prefix.count(".") < MAX_DEPTH:
            yield from _fields(textwrap.dedent(below), f"{prefix}{key}.")
        else:
            yield from _values(prefix + key, raw, prose=key in PROSE)


def _chunks(block: str) -> list[tuple[str, str]]:
    """Return each key at the margin, with all that follows it up to the next."""
    chunks: list[tuple[str, list[str]]] = []
    for line in block.split("\n"):
        if match := _KEY.match(line):
            chunks.append((match[1].lower(), [line[match.end() :]]))
        elif chunks and not line.startswith("#"):
            chunks[-1][1].append(line)
    return [(key, "\n".join(lines).rstrip()) for key, lines in chunks]


def _values(key: str, raw: str, prose: bool) -> Iterator[tuple[str, str | list[str]]]:
    as_written = " ".join(line.strip() for line in raw.strip().split("\n"))
    is_plain = _ONE_WORD.fullmatch(raw) or (prose and not _QUOTED.fullmatch(raw.strip()))
    value = as_written if is_plain else _load(raw)
    if isinstance(value, dict) and all(isinstance(item, str) for item in value.values()):
        yield from ((f"{key}.{_bare(name).lower()}", _bare(item)) for name, item in value.items())
    elif isinstance(value, list) and all(isinstance(item, str) for item in value):
        yield key, [*map(_bare, value)]
    elif as_written not in ("null", "~"):
        yield key, _bare(value).strip() if isinstance(value, str) else as_written


def _load(raw: str) -> object:
    """Parse one value, with every scalar as text, so that `no` and `1.10` stay as they were written."""
    try:
        loaded = _HANDLER.load(f"value: {_HASH_IN_TEXT.sub(_GUARD, raw)}", Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    return loaded["value"] if len(loaded) == 1 else None


def _bare(text: str) -> str:
    return text.replace(_GUARD, "")
