"""From a caller's filter arguments to a `Filter`."""

import datetime
from collections.abc import Sequence
from typing import TypedDict

from memory_skill.errors import UsageError
from memory_skill.model import Filter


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
    from memory_skill.operations import drafts  # a hook gives none of these, and need not load it

    sections = tuple(map(drafts.section_name, drafts.strings("section", given.get("section") or ())))
    kinds = [
        drafts.read_fields({"kind": kind})["kind"] for kind in drafts.strings("kind", given.get("kind") or ())
    ]
    return where._replace(
        sections=sections or where.sections,
        kinds=tuple(kinds),
        since=drafts.iso_date("since", since) if (since := given.get("since")) else None,
        until=drafts.iso_date("until", until) if (until := given.get("until")) else None,
    )


def check_count(name: str, value: int | None, least: int = 1) -> None:
    if value is not None and (type(value) is not int or not least <= value < 2**31):
        raise UsageError(f"{name} must be a whole number from {least} up, not {value!r}.")
