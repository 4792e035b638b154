"""From what a caller gives (arguments, or a change in a plan) to the fields of an entry."""

import datetime
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from memory_skill import model
from memory_skill.errors import UsageError
from memory_skill.markdown import comment, tags
from memory_skill.markdown.dates import parse_date
from memory_skill.markdown.figures import parse_confidence
from memory_skill.markdown.text import normalise
from memory_skill.model import Entry, Filter

_SECTION_NAMES = {
    "experience": model.EXPERIENCES,
    "world": model.WORLD_KNOWLEDGE,
    "knowledge": model.WORLD_KNOWLEDGE,
    "fact": model.WORLD_KNOWLEDGE,
    "facts": model.WORLD_KNOWLEDGE,
    "belief": model.BELIEFS,
    "reflection": model.REFLECTIONS,
    "summary": model.ENTITY_SUMMARIES,
    "summaries": model.ENTITY_SUMMARIES,
    "entity_summary": model.ENTITY_SUMMARIES,
}
_LISTS = ("entities", "evidence", "causes", "caused_by", "enables", "prevents", "files")
_ID_LISTS = ("supersedes", "derived_from")
_LABELS = ("context", "outcome", "kind", "topic", "author", "agent", "session", "branch", "project", "reason")


def read_fields(given: Mapping[str, Any]) -> dict[str, Any]:
    """Check and convert each field that is given. Lists may be comma-separated strings."""
    fields = {}
    for name, value in given.items():
        name = {"pin": "pinned", "from": "derived_from", "caused-by": "caused_by"}.get(name, name)
        if name not in _READERS:
            raise UsageError(f"{name!r} is not a field of an entry. The fields are: {', '.join(_READERS)}.")
        if value is not None:
            fields[name] = _READERS[name](name, value)
    return fields


def with_named_tags(fields: Mapping[str, Any], earlier: Mapping[str, str]) -> dict[str, Any]:
    """Move a title, cues, commands and a last day into `tags`, over the entry's `earlier` ones.

    An empty value removes its tag. `tags` among the fields replaces every tag but these four.
    """
    rest = {name: value for name, value in fields.items() if name not in model.NAMED_TAGS}
    kept = {key: value for key, value in earlier.items() if key in model.NAMED_TAGS or "tags" not in fields}
    named = {name: fields[name] for name in model.NAMED_TAGS if name in fields}
    merged = kept | fields.get("tags", {}) | named
    return rest | {"tags": {key: value for key, value in merged.items() if value or key not in named}}


def tidy(entry: Entry) -> Entry:
    """The entry as it will read back: each label on one line, and no list with repeats."""
    fields: dict[str, Any] = {name: _label(getattr(entry, name) or "") or None for name in _LABELS}
    for name in (*_LISTS, *_ID_LISTS):
        fields[name] = tuple(dict.fromkeys(filter(None, map(_label, getattr(entry, name)))))
    for name, reserved in (("tags", tags.RESERVED), ("meta", comment.RESERVED)):
        fields[name] = {key: _label(value) for key, value in getattr(entry, name).items()}
        if bad := [key for key in fields[name] if key in reserved or not re.fullmatch(tags.KEY, key)]:
            raise UsageError(
                f"{bad[0]!r} cannot be used in {name}: a name is one lower-case word that is not taken."
            )
    if fields["context"] and not re.fullmatch(tags.CONTEXT_NAME, fields["context"]):
        raise UsageError(f"A context is one lower-case word of 2 to 40 letters, not {fields['context']!r}.")
    if not (text := normalise(entry.text)):
        raise UsageError("The text is empty. Say what should be remembered.")
    return entry._replace(text=text, marks=(), **fields)


def section_name(value: str) -> str:
    name = re.sub(r"[\s-]+", "_", value.strip().lower())
    name = _SECTION_NAMES.get(name, name)
    if name not in model.SECTIONS:
        raise UsageError(f"There is no section {value!r}. The sections are: {', '.join(model.SECTIONS)}.")
    return name


def iso_date(name: str, value: Any) -> str:
    if isinstance(value, datetime.date):
        return value.isoformat()[:10]
    try:
        date = parse_date(_string(name, value))
    except ValueError as error:
        raise UsageError(f"{name}: {error}.") from None
    if date is None:
        raise UsageError(f"{name}: {value!r} is not a date; write it as YYYY-MM-DD.")
    return date


def strings(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(
            filter(None, (part.strip() for part in re.split(r",(?![^{},]*(?:,[^{},]*){0,20}\})", value)))
        )
    if not isinstance(value, list | tuple | set | frozenset):
        raise UsageError(f"{name} must be a list of strings.")
    return tuple(_string(name, item) for item in value)


def _label(value: str) -> str:
    return " ".join(re.sub("[\x00-\x1f\x7f-\x9f\ufeff]", " ", value).split())


def _string(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise UsageError(f"{name} must be a string, not {type(value).__name__}.")
    return value


def _one_of(choices: tuple[str, ...]) -> Callable[[str, Any], str | None]:
    def read(name: str, value: Any) -> str | None:
        choice = _string(name, value).strip().lower()
        if choice and choice not in choices:
            raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
        return choice or None

    return read


def _confidence(name: str, value: Any) -> float:
    try:
        return parse_confidence(str(value).strip())
    except ValueError as error:
        raise UsageError(f"{error}.") from None


def _count(name: str, value: Any) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", str(value)):
        raise UsageError(f"{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise UsageError(f"{name} must be true or false.")
    return value


def _phrases(name: str, value: Any) -> str:
    """Join cues or commands as their tag holds them. A string is one of them, commas and all."""
    phrases = (value,) if isinstance(value, str) else strings(name, value)
    return "; ".join(dict.fromkeys(filter(None, map(_label, phrases))))


def _mapping(name: str, value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise UsageError(f'{name} must be like {{"severity": "high"}}.')
    return {_string(name, key): _string(name, item) for key, item in value.items()}


_READERS: dict[str, Callable[[str, Any], Any]] = {
    "text": _string,
    "section": lambda name, value: section_name(_string(name, value)),
    "date": iso_date,
    "context": lambda name, value: _string(name, value).strip().lower() or None,
    "outcome": _one_of(model.OUTCOMES),
    "kind": _one_of(model.KINDS),
    "confidence": _confidence,
    "sources": _count,
    "pinned": _flag,
    "tags": _mapping,
    "title": lambda name, value: _label(_string(name, value)),
    "when": _phrases,
    "before": _phrases,
    "expires": lambda name, value: value if value == "" else iso_date(name, value),
    **dict.fromkeys((*_LISTS, *_ID_LISTS), strings),
    **dict.fromkeys(("topic", "author", "agent", "session"), _string),
}


class Filters(TypedDict, total=False):
    """The keyword arguments that `recall` and `list` share."""

    section: str | Sequence[str] | None
    entity: str | None
    context: str | None
    kind: str | Sequence[str] | None
    topic: str | None
    author: str | None
    agent: str | None
    branch: str | None
    since: str | datetime.date | None
    until: str | datetime.date | None
    pinned: bool
    here: bool
    all: bool


def read_filter(given: Filters) -> Filter:
    if unknown := given.keys() - Filters.__annotations__.keys():
        raise UsageError(
            f"{min(unknown)!r} is not a filter. The filters are: {', '.join(Filters.__annotations__)}."
        )
    for name in ("entity", "context", "topic", "author", "agent", "branch"):
        if not isinstance(given.get(name), str | None):
            raise UsageError(f"The filter {name} takes one name, as a string.")
    where = Filter(
        entity=given.get("entity"),
        context=given.get("context"),
        topic=given.get("topic"),
        author=given.get("author"),
        agent=given.get("agent"),
        branch=given.get("branch"),
        pinned=given.get("pinned", False),
        here=given.get("here", False),
        dead=given.get("all", False),
    )
    if not any(map(given.get, ("section", "kind", "since", "until"))):
        return where
    from memory_skill import arguments

    sections = tuple(map(arguments.section_name, arguments.strings("section", given.get("section") or ())))
    kinds = [
        arguments.read_fields({"kind": kind})["kind"]
        for kind in arguments.strings("kind", given.get("kind") or ())
    ]
    return where._replace(
        sections=sections or where.sections,
        kinds=tuple(kinds),
        since=arguments.iso_date("since", since) if (since := given.get("since")) else None,
        until=arguments.iso_date("until", until) if (until := given.get("until")) else None,
    )


def check_count(name: str, value: int | None, least: int = 1) -> None:
    if value is not None and (type(value) is not int or not least <= value < 2**31):
        raise UsageError(f"{name} must be a whole number from {least} up, not {value!r}.")
