"""Makes a title that tells what an entry says, where its heading only names a subject."""

import re

from memory_skill.importers.labels import DECISION, facet, label, plain, warns
from memory_skill.importers.records import TITLE_CHARS
from memory_skill.model import Entry

_SUBJECT_WORDS = 2  # a heading of no more words, such as "Migrations", says nothing by itself
_UPSHOTS = ("rule", "lesson", DECISION, "fix")  # the most telling first
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) +(?:\[[ xX]\] +)?")


def telling(entry: Entry) -> str | None:
    """Return a subject with its record's upshot, or a label with its list, if that fits a title."""
    first, *rest = (line.strip() for line in entry.text.split("\n") if line.strip())
    title = ""
    if entry.title and len(entry.title.split()) <= _SUBJECT_WORDS and not warns((entry.title,)):
        said = {facet(name): value for name, value in map(label, reversed(rest)) if name and value}
        upshot = next(filter(None, map(said.get, _UPSHOTS)), "")
        title = upshot and f"{entry.title}: {plain(upshot)}"
    elif not entry.title and first.endswith(":") and rest and all(map(_ITEM.match, rest)):
        title = f"{plain(first)}: " + "; ".join(plain(_ITEM.sub("", line, count=1)) for line in rest)
    return title if 0 < len(title) <= TITLE_CHARS else None
