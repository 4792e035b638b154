"""Install and uninstall."""

import importlib.util
import shlex
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from memory_skill.api import Memory
from memory_skill.errors import MemorySkillError, UsageError, warn
from memory_skill.hosts.wiring import plan, sites
from memory_skill.hosts.wiring.host import HOOKS, MCP, InstallRoot
from memory_skill.hosts.wiring.staged import CREATED, FAILED, UPDATED, Change
from memory_skill.model import PROJECT, USER, Entry

MISSING_SERVER = (
    'The MCP server needs an extra that is not installed. Run install.sh --mcp, or pip install ".[mcp]" '
    "in a checkout."
)


class Report(NamedTuple):
    root: str
    hosts: list[str]
    dry_run: bool
    changes: list[Change]
    scanned: Sequence[Entry] = ()
    approvals: Sequence[str] = ()  # what the person must still allow

    @property
    def failed(self) -> bool:
        return any(change.action == FAILED for change in self.changes)


def install(
    memory: Memory,
    targets: Sequence[str],
    parts: Collection[str],
    settings: Mapping[str, Any],
    *,
    user: bool,
    scan: bool,
    dry_run: bool,
) -> Report:
    """A file that cannot be changed is reported and left alone. The rest goes ahead."""
    if user and {"shared", "name"} & set(settings):
        raise UsageError("--shared and --name describe one project. Leave out --user, and run it there.")
    site = _site(memory, user)
    wanted = dict.fromkeys(plan.choose(targets, site), parts)
    changes = _configure(memory, site, settings, dry_run)
    draft = plan.wire(site, wanted)
    wiring = draft.changes() if dry_run else draft.commit()
    scanned = _scan(memory, settings, dry_run) if scan and not user else []

    if HOOKS in parts and not dry_run and not sites.command_for_hooks():
        warn(
            f"{sites.MISSING_COMMAND} To link it: {shlex.quote(sys.executable)} -m memory_skill doctor --fix"
        )
    if MCP in parts and not has_server():
        warn(MISSING_SERVER)
    return Report(
        str(site.root), list(wanted), dry_run, wiring + changes, scanned, plan.approvals(site, wanted)
    )


def uninstall(memory: Memory, targets: Sequence[str], *, user: bool, dry_run: bool) -> Report:
    """Memory and its settings stay: the settings may say where the memory is."""
    site = _site(memory, user)
    names = plan.choose(targets, site)
    if not user and set(names) & plan.wired(sites.user_site(memory.roots())).keys():
        warn("The wiring in your home folder still applies here. To remove that, add --user.")
    draft = plan.unwire(site, names)
    return Report(str(site.root), names, dry_run, draft.changes() if dry_run else draft.commit())


def has_server() -> bool:
    return importlib.util.find_spec("mcp") is not None


def _site(memory: Memory, user: bool) -> InstallRoot:
    layout = memory.roots()
    site = sites.user_site(layout) if user else sites.project_site(layout)
    if site is None:
        raise UsageError(
            f"{layout.project_root} is not a project. Go to one, or add --user for every project."
        )
    return site


def _configure(memory: Memory, site: InstallRoot, settings: Mapping[str, Any], dry_run: bool) -> list[Change]:
    path, is_new, keys = memory.configure(settings, scope=USER if site.user else PROJECT, dry_run=dry_run)
    return [Change(site.show(path), CREATED if is_new else UPDATED, keys)] if keys else []


def _scan(memory: Memory, settings: Mapping[str, Any], dry_run: bool) -> list[Entry]:
    """The wiring is done by now, and its report must not be lost to a store that cannot be written."""
    scope = PROJECT if settings.get("shared") else None
    try:
        return memory.scan(scope=scope, name=settings.get("name"), dry_run=dry_run)
    except MemorySkillError as error:
        warn(f"The project was not scanned. {error}")
        return []
