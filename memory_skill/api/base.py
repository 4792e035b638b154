"""What every method of `Memory` does first."""

import datetime
import os
from collections.abc import Callable
from typing import TypeVar

from memory_skill.store.places import absolute
from memory_skill.workspace.running import in_workspace
from memory_skill.workspace.workspace import Workspace

T = TypeVar("T")


class Base:
    def __init__(
        self,
        project: str | os.PathLike[str] | None = None,
        home: str | os.PathLike[str] | None = None,
        *,
        today: datetime.date | None = None,
    ) -> None:
        self._start = absolute(project or ".")
        self._home = absolute(home) if home else None
        self._today = today.isoformat()[:10] if today else None

    def _run(self, operation: Callable[[Workspace], T], *, use_roots: bool = True) -> T:
        return in_workspace(operation, self._start, self._home, today=self._today, use_roots=use_roots)

    def known_secrets(self) -> frozenset[str]:
        """The secrets in the project's .env files, which whoever shows an entry should mask."""
        return self._run(lambda workspace: workspace.known_secrets)
