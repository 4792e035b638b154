"""Links the decision records of a folder that say that they supersede each other."""

import posixpath
import re
from collections.abc import Iterator

from memory_skill.importers.drafts import Draft
from memory_skill.importers.labels import DECISION
from memory_skill.importers.records import is_decided
from memory_skill.model import SUPERSEDED

_CLAIM = re.compile(r"(?im)(?:^|status:|[,;.(])[\W_]{0,8}super[sc]ede(s|d[ _-]by)\b\s?(.*)")
_IN_PART = re.compile(r"(?i)\b(?:in part|part(?:ial)?ly|partial|only|sections?)\b")
_NUMBERS = re.compile(r"(?i)(?:(?:[\W_]|and\b|adr){1,12}\d{1,8}\b)+")  # ": ADR-2 and 3"


def with_supersession(drafts: list[Draft]) -> list[Draft]:
    """Return the drafts with the records linked, by file name or by number. Either end is enough."""
    records = {draft.where: draft for draft in drafts if draft.entry.context == DECISION and not draft.lines}
    for where, draft in list(records.items()):
        tags = (f"{name}: {value}" for name, value in draft.entry.tags.items())
        for verb, rest in _CLAIM.findall("\n".join([*tags, draft.entry.text])):
            is_newer = verb.lower() == "s"
            if _IN_PART.search(rest) or (is_newer and not is_decided(draft.entry)):
                continue
            for other in _named(rest, where, list(records)):
                old, new = (records[other], records[where]) if is_newer else (records[where], records[other])
                records[old.where] = old._replace(entry=old.entry._replace(status=SUPERSEDED, reason=None))
                records[new.where] = new._replace(replaces=tuple(dict.fromkeys((*new.replaces, old.seed))))
    return [records.get(draft.where, draft) for draft in drafts]


def _named(words: str, where: str, records: list[str]) -> Iterator[str]:
    """Yield the other records that some words in the record at `where` name."""
    others = {name: posixpath.basename(name) for name in records if name != where}
    linked = [name for name, file in others.items() if re.search(rf"(?<![\w-]){re.escape(file)}", words)]
    listed = _NUMBERS.match(words)
    numbers = {int(number) for number in re.findall(r"\d+", listed[0])} if listed and not linked else set()
    yield from linked
    for name, file in others.items():
        number = re.match(r"[A-Za-z]*[-_ ]?(\d{1,8})", file)
        if number and int(number[1]) in numbers and posixpath.dirname(name) == posixpath.dirname(where):
            yield name
