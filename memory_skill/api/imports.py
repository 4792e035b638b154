"""The methods of `Memory` that bring memory in and take it out."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from memory_skill.api.base import Base
from memory_skill.model import BOTH

if TYPE_CHECKING:
    from memory_skill.results.transfer import Imported, ImportSource


class Imports(Base):
    def import_from(
        self,
        source: str | os.PathLike[str],
        *,
        scope: str | None = None,
        is_global: bool = False,
        dry_run: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> Imported:
        """Add the memories in a file or folder, whose format is told by its shape. A repeat adds nothing.

        They go to the user scope unless `scope` says otherwise; an export's go back to their own.
        `progress` is called with the number done and the total.
        """
        from memory_skill.operations.transfer.importing import import_path

        path = Path(os.path.abspath(os.path.expanduser(source)))
        return self._run(
            lambda w: import_path(
                w, path, scope=scope, everywhere=is_global, dry_run=dry_run, progress=progress
            ),
            use_roots=False,
        )

    def importable(self) -> list[ImportSource]:
        """The places where other tools keep memory of this project or this person."""
        from memory_skill.operations.transfer.importing import sources

        return self._run(sources, use_roots=False)

    def export(self, *, scope: str = BOTH, out: str | os.PathLike[str] | None = None) -> list[str]:
        """Every entry, dead ones and tombstones too, each as a line of JSON that `import_from` reads.

        `out` names a file to write the lines to as well.
        """
        from memory_skill.operations.transfer.export import export

        return self._run(lambda w: export(w, scope, Path(out).expanduser() if out else None))
