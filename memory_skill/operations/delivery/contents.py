"""The contents list: one short line for each entry, so that an agent can choose which to open."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from itertools import islice

from memory_skill.errors import MemorySkillError
from memory_skill.index.view import OTHER_PROJECT, View
from memory_skill.model import BELIEFS, OPEN_KINDS, WORLD_KNOWLEDGE, Entry, Filter
from memory_skill.operations.read.usage import opened
from memory_skill.output.fence import Room, harmless
from memory_skill.output.lines import CUT, TITLE_BYTES, cautions, shortened, title_of
from memory_skill.workspace.workspace import Workspace

HEADING = (
    "Contents, by id and title. Before you start on a task, open the entries that may bear on it, "
    "in one call: `memory-skill show ID ID`."
)

# Titles shrink by these steps so that all entries fit. Below the last they stop telling entries apart.
_TITLE_WIDTHS = range(TITLE_BYTES, 55, -4)
_WRITTEN_TITLE_BYTES = 80  # at least: a title that someone wrote has no word to spare
_SHORTEST_ID = 4
_REST_BYTES = 220  # for the line that sums up what is not listed
_SUBJECTS = 8
_SAMPLE = 100  # entries from which the subjects of the rest are taken

# A store can be huge, so only its newest, its strongest and its most opened entries compete for the list.
NEWEST, _STRONGEST, _OPENED = 400, 100, 200
_HALF_LIFE_DAYS = 90
_OPENING = 1.0  # an entry that was just opened outranks one that was just written
_FAILURE = 0.5  # as much as a half-life of age: a mistake is what costs most to repeat
_OWN_PROJECT = 0.5
_OPEN_WORK = 1.0
_ADVICE = 1.5  # Claude Code's `feedback` notes: what the person has told an agent holds at any age
_DECISION = 0.5  # one that is in force outlasts the events around it


def by_usefulness(workspace: Workspace, view: View, also: Sequence[Entry]) -> list[Entry]:
    """Return the entries of this project that compete for the list, the most useful first."""
    usage = opened(workspace)
    entries = [*also, *view.entries(Filter(here=True), NEWEST)]
    if len(entries) - len(also) == NEWEST:
        entries += view.entries(Filter((WORLD_KNOWLEDGE, BELIEFS), here=True), _STRONGEST, strongest=True)
        found = (view.get(id) for id in sorted(usage, key=lambda id: usage[id][::-1], reverse=True))
        entries += islice((e for e in found if e and e.live and OTHER_PROJECT not in e.marks), _OPENED)
    distinct = {entry.id: entry for entry in entries}.values()
    return sorted(distinct, key=lambda entry: usefulness(entry, usage, workspace.today), reverse=True)


def usefulness(entry: Entry, usage: Mapping[str, tuple[int, str]], today: str) -> float:
    """Score an entry for its place in the list."""
    count, last = usage.get(entry.id, (0, ""))
    return (
        _freshness(entry.updated or entry.date, today) * min(2 * (entry.confidence or 1), 1)
        + _OPENING * math.log2(1 + max(count, 0)) * (1 + _freshness(last, today)) / 2
        + _FAILURE * (entry.outcome in ("failure", "mixed"))
        + _OWN_PROJECT * (not entry.is_global)
        + _OPEN_WORK * (entry.kind in OPEN_KINDS)
        + _ADVICE * (entry.tags.get("type") == "feedback")
        + _DECISION * (entry.context == "decision")
    )


def _freshness(day: str | None, today: str) -> float:
    """Return 1 for today, and half as much with each half-life. An unknown day counts as one half-life."""
    try:
        age = (date.fromisoformat(today) - date.fromisoformat(day or "")).days
    except ValueError:
        age = _HALF_LIFE_DAYS
    return float(0.5 ** (max(age, 0) / _HALF_LIFE_DAYS))


def contents(
    view: View, entries: Sequence[Entry], total: int, room: Room, known: Collection[str]
) -> tuple[list[str], list[Entry]]:
    """Return the lines that list as many of `total` entries as fit, and the entries that they list.

    `entries` are the most useful of them, in order.
    """
    if not total:
        return [], []
    titled: list[tuple[str, Entry, str]] = []
    narrowest = room.part()
    for entry in entries if narrowest.take(HEADING) else ():
        titled.append((_short_id(view, entry), entry, harmless(title_of(entry, known))))
        if not narrowest.take(_line(*titled[-1], _TITLE_WIDTHS[-1], known)):
            break
    for width in _TITLE_WIDTHS if len(titled) == total else ():
        lines = [HEADING, *(_line(*each, width, known) for each in titled)]
        if room.take("\n".join(lines)):
            return lines, list(entries)
    listing = room.part(keep=_REST_BYTES)
    lines = listing.fill([HEADING, *(_line(*each, _TITLE_WIDTHS[-1], known) for each in titled)])
    listed = list(entries[: max(len(lines) - 1, 0)])
    lines = lines if listed else []
    subjects = _subjects(entries[len(listed) :][:_SAMPLE], known)
    about = f", on such subjects as {shortened(', '.join(subjects), _REST_BYTES // 2)}" if subjects else ""
    for each in (about, ""):
        rest = harmless(f"{total - len(listed):,} not listed{each}: `memory-skill list --titles`.", known)
        if room.take("\n".join((*lines, rest))):
            return [*lines, rest], listed
    return [], []


def contents_line(entry: Entry, known: Collection[str]) -> str:
    """Return the entry's line in the whole list, with its whole id."""
    return _line(entry.id, entry, title_of(entry, known), TITLE_BYTES, known)


def _line(id: str, entry: Entry, title: str, width: int, known: Collection[str]) -> str:
    """Return `id title`, with the entry's kind and any reason to doubt it."""
    notes = [entry.kind] if entry.kind else ["belief"] if entry.section == BELIEFS else []
    notes += [entry.date] if entry.kind == "checkpoint" and entry.date else []
    notes += [caution.replace("learned on", "on", 1) for caution in cautions(entry)]
    label = f"({harmless(', '.join(notes), known)}) " if notes else ""
    return f"{id} {label}{shortened(title, max(width, _WRITTEN_TITLE_BYTES) if entry.title else width)}"


def _short_id(view: View, entry: Entry) -> str:
    """Return the shortest start of the id that `show` takes for this entry, and that looks like no word."""
    for length in range(_SHORTEST_ID, len(entry.id)):
        if not (start := entry.id[:length]).isalpha():
            try:
                return start if view.find(start).id == entry.id else entry.id
            except MemorySkillError:
                break
    return entry.id


def _subjects(entries: Sequence[Entry], known: Collection[str]) -> list[str]:
    """Return what the entries are most often about: their entities, topics and titles' words."""
    counts: Counter[str] = Counter()
    for entry in entries:
        named = [name for name in (*entry.entities, entry.topic) if name]
        counts.update(dict.fromkeys(map(str.casefold, named + _words(title_of(entry, known))), 1))
    return [name for name, count in counts.most_common(_SUBJECTS) if count > 1]


def _words(title: str) -> list[str]:
    """Return the words of a title that could name a subject."""
    from memory_skill.index.analyser import analyse
    from memory_skill.search.query import LIGHT_TERMS

    words = (word.strip(f"`'\"()[].,:;!?{CUT}") for word in title.split())
    return [word for word in words if word.isalnum() and len(word) > 2 and set(analyse(word)) - LIGHT_TERMS]
