"""The methods of `Memory` behind `install`, `doctor` and `status`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memory_skill.api.base import Base

if TYPE_CHECKING:
    from memory_skill.model import Entry
    from memory_skill.operations.health import Finding


class Setup(Base):
    def scan(
        self, *, scope: str | None = None, name: str | None = None, dry_run: bool = False
    ) -> list[Entry]:
        """Record the project's name, purpose, commands and layout from its files, once.

        The entries go to the user scope, or to the project if it is shared. Returns those that were added.
        """
        from memory_skill.operations.scan import scan

        return self._run(lambda workspace: scan(workspace, scope, name, dry_run=dry_run))

    def health(self) -> list[Finding]:
        """Check both stores, their masters, their spools and their indexes. No memory file is changed."""
        from memory_skill.operations.health import check

        return self._run(check)

    def repair(self) -> None:
        """Mend what `health` finds fixable."""
        from memory_skill.operations.health import repair

        self._run(repair)
