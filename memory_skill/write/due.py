"""Whether a reflect is due. This runs on every remember, so it asks the index and reads few entries.

When a project was last reflected on is a fact about this machine, not a memory. It is kept in the state
folder, and without it a reflect is merely due early.
"""

import contextlib
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from memory_skill.beliefs import records
from memory_skill.beliefs.decay import days_before
from memory_skill.errors import StoreError
from memory_skill.model import BELIEFS, ENTITY_SUMMARIES, EXPERIENCES, PROJECT, SECTIONS, Entry, Filter
from memory_skill.store import spool
from memory_skill.store.store import Store
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.quoting import BELIEVED_FROM
from memory_skill.write.subjects import is_lesson
from memory_skill.write.summaries import ENOUGH_ENTRIES

_ENOUGH_EXPERIENCES = 5  # about a day's lessons
_ENOUGH_WEAK = 2
_NAMED = 3  # entities in one reason
_AT_ONCE = 50  # beliefs loaded while looking for one that is overdue


class Stamp(NamedTuple):
    date: str
    experiences: int  # see `_tally`
    weak: list[str]  # the ids of the beliefs that were weak already


class Gauge:
    """One store, as this project sees it."""

    def __init__(self, workspace: Workspace, store: Store) -> None:
        self.workspace = workspace
        self.store = store
        self.view = workspace.view(store.scope)
        self.index = workspace.index(store)

    def reasons(self, new_entries: Sequence[Entry]) -> Iterator[str]:
        """Only the entities of the entries that were just added can have come to lack a summary."""
        stamp = self._last()
        if stamp:
            new = self._tally(stamp.date) - stamp.experiences
        else:
            new = len(
                self._ids(Filter((EXPERIENCES,), here=True), "kind IS NULL LIMIT ?", _ENOUGH_EXPERIENCES)
            )
        if new >= _ENOUGH_EXPERIENCES:
            yield f"{_ENOUGH_EXPERIENCES} or more experiences since the last reflect"
        long_ago = days_before(self.workspace.today, records.REVIEW_DAYS)
        if (stamp is None or stamp.date <= long_ago) and self._has_overdue(long_ago):
            yield f"a belief is unreviewed for {records.REVIEW_DAYS} days"
        if len(weak := self._weak()) >= _ENOUGH_WEAK and not (stamp and set(weak) <= set(stamp.weak)):
            yield f"{len(weak)} beliefs are under {records.WEAK_BELOW}"
        named = dict.fromkeys(name for entry in filter(is_lesson, new_entries) for name in entry.entities)
        if missing := list(islice(filter(self._lacks_summary, named), _NAMED)):
            yield f"a summary is missing for {', '.join(missing)}"

    def clear(self) -> None:
        """A sandbox may allow only the temp folder."""
        today = self.workspace.today
        stamp = Stamp(today, self._tally(today), self._weak())
        if stamp == self._last():
            return
        data = json.dumps(stamp)
        path = self._paths()[0]
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.write_text(data)
        except OSError:
            with contextlib.suppress(OSError, StoreError):
                (spool.open_spool(self.store) / path.name).write_text(data)

    def _last(self) -> Stamp | None:
        found = []
        for path in self._paths():
            with contextlib.suppress(OSError, ValueError, TypeError):
                date, experiences, weak = json.loads(path.read_bytes())
                stamp = Stamp(days_before(date, 0), int(experiences), list(map(str, weak)))
                found.append((path.stat().st_mtime_ns, stamp))
        return max(found)[1] if found else None

    def _paths(self) -> list[Path]:
        identity = self.workspace.identity
        project = identity.recorded[0] if identity and self.store.scope != PROJECT else "all"
        name = f"{self.store.key}-{project}.json"
        return [folder / name for folder in (self.workspace.state / "reflected", *self.store.spools)]

    def _tally(self, since: str) -> int:
        """Rises by one with each experience of this project, a backdated one too.

        Counting this project's alone would visit every row. So it counts all, which an SQL index answers,
        less working state and what other projects have added since that date.
        """
        keys = json.dumps(self.view.keys_here(self.index))
        foreign = "+project_keys IS NOT NULL AND +project_keys NOT IN (SELECT value FROM json_each(?))"
        return (
            self._count("section = ?", EXPERIENCES)
            - self._count("+section = ? AND kind IS NOT NULL", EXPERIENCES)
            - self._count(
                f"+section = ? AND +kind IS NULL AND date >= ? AND {foreign}", EXPERIENCES, since, keys
            )
        )

    def _weak(self) -> list[str]:
        return sorted(self._ids(Filter((BELIEFS,), here=True), "confidence < ?", records.WEAK_BELOW))

    def _has_overdue(self, long_ago: str) -> bool:
        condition, values = self.view.condition(self.index, Filter((BELIEFS,), here=True))
        query = f"SELECT row FROM lines WHERE {condition} AND kind IS NULL AND coalesce(date, '') <= ?"
        with contextlib.closing(self.index.db.execute(query, [*values, long_ago])) as cursor:
            while rows := [row for (row,) in cursor.fetchmany(_AT_ONCE)]:
                if any(
                    records.is_overdue(e, self.workspace.today)
                    for e in self.view.load(self.index, rows).values()
                ):
                    return True
        return False

    def _lacks_summary(self, entity: str) -> bool:
        lessons = tuple(section for section in SECTIONS if section != ENTITY_SUMMARIES)
        quotable = f"(section != '{BELIEFS}' OR coalesce(confidence, 1) >= {BELIEVED_FROM})"
        return (
            self._naming(entity, lessons, ENOUGH_ENTRIES) == ENOUGH_ENTRIES
            and not self._naming(entity, (ENTITY_SUMMARIES,), 1)
            and self._naming(entity, lessons, 1, quotable) > 0
        )

    def _naming(self, entity: str, sections: tuple[str, ...], most: int, more: str = "1") -> int:
        condition, values = self.view.condition(self.index, Filter(sections, here=True))
        names = "entity IN (SELECT value FROM json_each(?))"
        named = f"mentions CROSS JOIN lines USING (row) WHERE {names} AND {condition} AND kind IS NULL"
        query = f"SELECT DISTINCT row FROM {named} AND {more} LIMIT {most}"
        return len(self.index.db.execute(query, [json.dumps(self.view.names(entity)), *values]).fetchall())

    def _ids(self, where: Filter, more: str, *values: Any) -> list[str]:
        condition, first = self.view.condition(self.index, where)
        query = f"SELECT id FROM lines WHERE {condition} AND {more}"
        return [id for (id,) in self.index.db.execute(query, [*first, *values])]

    def _count(self, condition: str, *values: Any) -> int:
        query = f"SELECT count(*) FROM lines WHERE id IS NOT NULL AND {condition}"
        return int(self.index.db.execute(query, values).fetchone()[0])


def reflect_due(workspace: Workspace, scope: str, new_entries: Sequence[Entry]) -> list[str]:
    reasons = Gauge(workspace, workspace.store(scope)).reasons(new_entries)
    return [f"{reason} (--scope project)" if scope == PROJECT else reason for reason in reasons]
