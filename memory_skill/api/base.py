"""What every method of `Memory` does first."""

import datetime
import os
import sqlite3
from collections.abc import Callable
from typing import TypeVar

from memory_skill.errors import StoreError, UsageError
from memory_skill.store.places import absolute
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

    def _run(self, operation: Callable[[Workspace], T], deadline: float | None = None) -> T:
        """Run an operation in a workspace of its own. If the index fails under it, run it again without."""
        try:
            workspace = Workspace(
                self._start, self._home, dict(os.environ), today=self._today, deadline=deadline
            )
            try:
                return operation(workspace)
            except sqlite3.DatabaseError as error:
                workspace.close(discard=getattr(error, "sqlite_errorname", "") != "SQLITE_BUSY")
                workspace.use_cache = False
                return operation(workspace)
            finally:
                workspace.close()
        except OSError as error:
            name = error.filename or "a file"
            raise StoreError(f"Cannot use {name}: {error.strerror or error}.") from error
        except UnicodeEncodeError as error:
            raise UsageError(f"An argument or a path is not valid {error.encoding}. Convert it.") from None

    def _known_secrets(self) -> frozenset[str]:
        """The secrets in the project's .env files, which whoever shows an entry should mask."""
        return self._run(lambda workspace: workspace.known_secrets)
