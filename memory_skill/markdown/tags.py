"""What stands before an entry's text: `**date** [context] {key: value}`."""

import re
from typing import Any

from memory_skill.markdown.dates import parse_date
from memory_skill.model import BUILTIN_CONTEXTS, RETIRED, RETRACTED, SUPERSEDED, Entry

# Tag name to field of Entry, in the order in which they are written.
_FIELDS = {
    "entities": "entities",
    "outcome": "outcome",
    "evidence": "evidence",
    "causes": "causes",
    "caused-by": "caused_by",
    "enables": "enables",
    "prevents": "prevents",
    "files": "files",
    "kind": "kind",
    "topic": "topic",
}
_SINGLE = ("outcome", "kind", "topic")
_DEATHS = (RETRACTED, RETIRED, SUPERSEDED)
RESERVED = frozenset((*_FIELDS, *_DEATHS, "pinned"))

# Two characters at least, so that the `[x]` of a task list is text.
CONTEXT_NAME = r"[a-z][a-z0-9_-]{1,39}"
KEY = r"[a-z][a-z0-9_-]{0,39}"

_DATE = re.compile(r"\*\*([^*\n]{6,40}?):?\*\*(?::| [-–—])?(?:\s+|\Z)")
_BARE_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(?::\s+| [-–—]\s+|\s+(?=[\[{]))")
_CONTEXT = re.compile(rf"\[((?ai:{CONTEXT_NAME}))\](?:\s+|\Z)")
_TAG = re.compile(rf"\{{((?ai:{KEY})) ?:((?:[^{{}}\\]++|\\.)*+)\}}(?:\s+|(?=\{{)|\Z)", re.DOTALL)


def read_tags(content: str, fields: dict[str, Any], notes: list[str]) -> int:
    """Put the tags that open `content` into `fields`, and return where the text starts."""
    position = 0 if content[:1] in "[{" else _read_date(content, fields, notes)
    found: dict[str, list[str]] = {}
    while True:
        if tag := _TAG.match(content, position):
            found.setdefault(tag[1].lower(), []).append(tag[2])
            position = tag.end()
        elif "context" not in fields and (context := _CONTEXT.match(content, position)):
            # `[JDK11] Fix the build` is a title, not a context.
            if not (context[1].islower() or context[1].lower() in BUILTIN_CONTEXTS):
                break
            fields["context"] = context[1].lower()
            position = context.end()
        else:
            break
    for name, values in found.items():
        _read_tag(name, values, fields)
    return position


def starts_like_a_tag(text: str) -> bool:
    notes: list[str] = []
    return bool(read_tags(text, {}, notes) or notes)


def write_tags(entry: Entry, *, dated: bool) -> str:
    parts = [f"**{entry.date}**"] if dated and entry.date else []
    if entry.context:
        parts.append(f"[{entry.context}]")
    for name, field in _FIELDS.items():
        if value := getattr(entry, field):
            written = _escape(value) if name in _SINGLE else ", ".join(_escape(v, ",") for v in value)
            parts.append(f"{{{name}: {written}}}")
    parts += [f"{{{name}: {_escape(value)}}}" for name, value in entry.tags.items()]
    if entry.pinned:
        parts.append("{pinned: true}")
    if entry.status in _DEATHS:
        parts.append(f"{{{entry.status}: {_escape(entry.reason or '')}}}")
    return " ".join(parts)


def _read_date(content: str, fields: dict[str, Any], notes: list[str]) -> int:
    match = _DATE.match(content) or _BARE_DATE.match(content)
    if not match:
        return 0
    try:
        date = parse_date(match[1])
    except ValueError as error:
        notes.append(str(error))
        return 0
    if date is None:
        return 0
    fields["date"] = date
    return match.end()


def _read_tag(name: str, values: list[str], fields: dict[str, Any]) -> None:
    """Put a tag into `fields`. One that stands twice holds both values, or the last if only one fits."""
    if name in _FIELDS and name not in _SINGLE:
        written = ",".join(values)
        items = re.findall(r"(?:[^,\\]|\\.)+", written, re.S) if "\\" in written else written.split(",")
        fields[_FIELDS[name]] = tuple(dict.fromkeys(filter(None, map(_unescape, items))))
        return
    value = _unescape(values[-1])
    if name in _SINGLE:
        fields[name] = (value if name == "topic" else value.lower()) or None
    elif name == "pinned":
        fields["pinned"] = value.lower() not in ("false", "no", "0")
    elif name in _DEATHS:
        fields.update(status=name, reason=value or None)
    else:
        fields.setdefault("tags", {})[name] = ", ".join(map(_unescape, values)).rstrip()


def _escape(value: str, also: str = "") -> str:
    return re.sub(rf"[\\{{}}{also}]", r"\\\g<0>", value)


def _unescape(written: str) -> str:
    if "\\" in written:
        written = re.sub(r"\\([\\{},])", r"\1", written)
    return " ".join(written.split())
