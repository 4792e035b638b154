"""Any result as an indented outline: the keys of its JSON, with each entry on one line and nothing empty."""

from collections.abc import Iterator, Mapping
from typing import Any

from memory_skill.model import Entry
from memory_skill.output.fence import credited_line

_SAID_IN_ITS_LINE = ("id", "date", "scope", "section", "context", "outcome", "kind", "confidence", "marks")
_BOOKKEEPING = ("session", "project_keys", "meta")
_NOT_DURABLE = "spooled (not durable yet: the next process that can write the store saves it)"


def outline(value: Any, whole: Entry | None = None) -> Iterator[str]:
    """Yield a result as indented lines. `whole` is an entry to show with all its fields and lines."""
    for key, item in _items(value):
        if item is None or item is False or item in ("", [], (), {}):
            continue
        if isinstance(item, Entry):
            yield f"{key} {credited_line(item._replace(text='') if item is whole else item)}"
            yield from (f"  {line}" for line in (outline(_fields(item)) if item is whole else ()))
        elif _items(item):
            yield key
            yield from (f"  {line}" for line in outline(item, whole))
        elif (key, item) == ("status:", "spooled"):
            yield f"{key} {_NOT_DURABLE}"
        else:  # in one piece, since a secret of several lines is masked only when it is seen whole
            yield f"{key} {item}".replace("\n", "\n    ")


def _items(value: Any) -> list[tuple[str, Any]]:
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return [(f"{key}:", item) for key, item in value.items()]
    return [("-", item) for item in value] if isinstance(value, list | tuple) else []


def _fields(entry: Entry) -> dict[str, Any]:
    shown = {k: v for k, v in entry._asdict().items() if k not in (*_SAID_IN_ITS_LINE, *_BOOKKEEPING)}
    return {key: ", ".join(value) if isinstance(value, tuple) else value for key, value in shown.items()}
