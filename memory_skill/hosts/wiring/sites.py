"""The two places that can be wired, and whether the lines put there can find the command."""

import os
import shutil
import sysconfig
from pathlib import Path

from memory_skill.hosts.wiring.host import InstallRoot
from memory_skill.hosts.wiring.templates import BIN, COMMAND
from memory_skill.model import PROJECT, USER
from memory_skill.results.reading import Roots

MISSING_COMMAND = f"Hooks will do nothing, because {COMMAND} is neither on PATH nor in ~/{BIN}."


def user_site(roots: Roots) -> InstallRoot:
    """Return the home folder, as the place to wire for every project."""
    return _pointing(InstallRoot(Path.home().resolve(), user=True), roots, USER)


def project_site(roots: Roots) -> InstallRoot | None:
    """Return the project's root; None in the home folder, where its host settings are the person's own."""
    top = Path(roots.project_root)
    if top == Path.home().resolve() or all(root.scope != PROJECT for root in roots.roots):
        return None
    return _pointing(InstallRoot(top), roots, PROJECT)


def all_sites(roots: Roots) -> list[InstallRoot]:
    return [site for site in (project_site(roots), user_site(roots)) if site]


def _pointing(site: InstallRoot, roots: Roots, scope: str) -> InstallRoot:
    root = next(root for root in roots.roots if root.scope == scope)
    return site._replace(master=site.show(Path(root.master or "")), store=site.show(Path(root.folder)))


def command_for_hooks() -> str | None:
    """What a hook line would run, given this process's PATH."""
    return shutil.which(COMMAND, path=os.pathsep.join([*os.get_exec_path(), str(Path.home() / BIN)]))


def link_command() -> None:
    """Put this installation's command where hook lines look, unless something else is there."""
    own, link = shutil.which(COMMAND, path=sysconfig.get_path("scripts")), Path.home() / BIN / COMMAND
    if own and not link.exists():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)  # a link to an installation that is gone
        link.symlink_to(own)
