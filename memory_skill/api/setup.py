"""The methods of `Memory` behind `install`, `doctor` and `status`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from memory_skill.api.base import Base
from memory_skill.errors import ConfigError

if TYPE_CHECKING:
    from memory_skill.model import Entry
    from memory_skill.results.diagnose import Finding, Status
    from memory_skill.results.upkeep import Configured


class Setup(Base):
    def scan(
        self, *, scope: str | None = None, name: str | None = None, dry_run: bool = False
    ) -> list[Entry]:
        """Record the project's name, purpose, commands and layout from its files, once.

        The entries go to the user scope, or to the project if it is shared. Returns those that were added.
        """
        from memory_skill.operations.transfer.scan import scan

        return self._run(lambda workspace: scan(workspace, scope, name, dry_run=dry_run))

    def health(self) -> list[Finding]:
        """Check the settings, both stores with their masters, spools and indexes, and the hooks' log of
        failures. No memory file is changed.
        """
        from memory_skill.operations.diagnose.health import broken_settings, check

        try:
            return self._run(check)
        except ConfigError as error:
            return [broken_settings(error)]

    def repair(self) -> None:
        """Mend what `health` finds fixable."""
        from memory_skill.operations.diagnose.health import repair

        self._run(repair)

    def status(self) -> Status:
        """How much each scope holds, the open work, the last session and the main settings."""
        from memory_skill.operations.diagnose.status import status

        return self._run(status)

    def configure(
        self, settings: Mapping[str, Any], *, scope: str = "user", dry_run: bool = False
    ) -> Configured:
        from memory_skill.operations.upkeep.settings import configure

        return self._run(lambda workspace: configure(workspace, scope, settings, dry_run=dry_run))
