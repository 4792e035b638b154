"""The methods of `Memory` that only read."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Unpack

from memory_skill.api.base import Base
from memory_skill.model import BOTH, Entry, Problem

if TYPE_CHECKING:
    from memory_skill.arguments import Filters
    from memory_skill.results.reading import Detail, Digest, Page, Roots, ScopeStats, Tags
    from memory_skill.results.recall import Results


class Reading(Base):
    def recall(
        self,
        query: str,
        k: int = 5,
        *,
        scope: str = BOTH,
        budget: int | None = None,
        floor: bool = False,
        explain: bool = False,
        backend: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        **filters: Unpack[Filters],
    ) -> Results:
        """The `k` best hits, within `budget` tokens. `floor` leaves out all but the clearly relevant.

        `backend` is auto, lexical or semantic (default: the setting). `progress` is told how many entries
        the semantic backend has embedded, and of how many.
        """
        from memory_skill.arguments import read_filter
        from memory_skill.operations.read.recall import recall

        where = read_filter(filters)
        return self._run(
            lambda w: recall(
                w,
                query,
                where,
                scope=scope,
                k=k,
                budget=budget,
                floor=floor,
                explain=explain,
                backend=backend,
                progress=progress,
            )
        )

    def list(
        self, *, scope: str = BOTH, limit: int | None = None, **filters: Unpack[Filters]
    ) -> builtins.list[Entry]:
        """The entries that pass the filters, newest first."""
        from memory_skill.arguments import check_count, read_filter

        check_count("limit", limit)
        where = read_filter(filters)
        return self._run(lambda w: w.view(scope).entries(where, limit))

    def get(self, id: str) -> Entry:
        """The entry whose id starts like this, dead or alive."""
        return self._run(lambda w: w.view().find(id))

    def digest(
        self, *, scope: str = BOTH, last: int = 10, days: int | None = None, budget: int = 2000
    ) -> Digest:
        """Knowledge, beliefs, reflections and summaries, then the `last` experiences, failures first."""
        from memory_skill.operations.read.show import digest

        return self._run(lambda w: digest(w, scope, last=last, days=days, budget=budget))

    def show(self, name: str, *, scope: str = BOTH, budget: int = 2000) -> Detail | Digest:
        """For an id, the entry with its place and history. For an entity or topic, all about it."""
        from memory_skill.operations.read.show import show

        return self._run(lambda w: show(w, name, scope, budget))

    def match(self, text: str, *, scope: str = BOTH) -> builtins.list[Entry]:
        """The entries, dead ones too, that hold every word of `text`: the candidates for `forget`."""
        from memory_skill.operations.entries.forget import candidates

        return self._run(lambda w: candidates(w, text, scope))

    def view(self, out: str | os.PathLike[str] | None = None, *, scope: str = BOTH) -> Page:
        """Write one self-contained HTML page of the entries: to `out`, or in the cache folder."""
        from memory_skill.operations.read.page import write_page

        return self._run(lambda w: write_page(w, scope, out))

    def roots(self) -> Roots:
        """Which folders are in use, and why."""
        from memory_skill.operations.read.overview import roots

        return self._run(roots)

    def stats(self, *, scope: str = BOTH) -> builtins.list[ScopeStats]:
        from memory_skill.operations.read.overview import stats

        return self._run(lambda w: stats(w, scope))

    def tags(self, *, scope: str = BOTH) -> Tags:
        """Contexts with their definitions, entities and topics, each with its number of entries."""
        from memory_skill.operations.read.overview import tags

        return self._run(lambda w: tags(w, scope))

    def validate(self, *, scope: str = BOTH) -> builtins.list[Problem]:
        """Each problem in the files, with its file and line."""
        from memory_skill.operations.upkeep.validate import validate

        return self._run(lambda w: validate(w, scope))
