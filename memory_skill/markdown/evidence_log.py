"""Which evidence has moved a belief, in its comment: `ev-4k2m9x: reinforce +0.15 2026-11-09 kq7w4d8hn2`.

Each has a key of its own, so that the records of two branches unite. The key is a digest of the
evidence's text: that outlasts a promotion, and names no personal id in a project's file.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memory_skill.markdown.ids import text_digest
from memory_skill.model import Entry

PREFIX = "ev-"
_CHANGE = re.compile(r"([a-z]+) ([+-][01](?:\.[0-9]{1,4})?) ([0-9]{4}-[0-9]{2}-[0-9]{2})(?: (\S+))?")


class ConfidenceChange(NamedTuple):
    verdict: str
    change: float  # of the confidence
    date: str
    evidence: str | None = None  # its id, unless that is personal and the belief is the project's


def key_of(evidence: Entry) -> str:
    return PREFIX + text_digest(evidence.text)


def write_change(change: ConfidenceChange) -> str:
    return f"{change.verdict} {round(change.change, 4):+g} {change.date} {change.evidence or ''}".rstrip()


def read_changes(belief: Entry) -> dict[str, ConfidenceChange]:
    """Return the recorded changes by key, oldest first. A record that someone has mangled is passed over."""
    found = ((key, _CHANGE.fullmatch(value)) for key, value in belief.meta.items() if key.startswith(PREFIX))
    changes = [(key, ConfidenceChange(m[1], float(m[2]), m[3], m[4])) for key, m in found if m]
    return dict(sorted(changes, key=lambda pair: pair[1].date))


def with_all_changes(merged: Entry, lines: Sequence[Entry]) -> Entry:
    """Add the changes that only the losing lines made, whatever their `rev`. `lines` has the winner first."""
    if merged.confidence is None:
        return merged
    own = read_changes(lines[0])
    others = {
        k: change for line in reversed(lines) for k, change in read_changes(line).items() if k not in own
    }
    if not own and not others:
        return merged
    meta = {**merged.meta, **{key: write_change(change) for key, change in sorted((others | own).items())}}
    confidence = merged.confidence + sum(change.change for change in others.values())
    return merged._replace(confidence=round(min(max(confidence, 0.0), 1.0), 4), meta=meta)
