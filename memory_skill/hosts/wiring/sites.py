"""The two places that can be wired, and whether the lines put there can find the command."""

import os
import shutil
import sysconfig
from pathlib import Path

from memory_skill.hosts.wiring.host import InstallRoot
from memory_skill.hosts.wiring.templates import BIN, COMMAND
from memory_skill.operations.upkeep.settings import Layout

MISSING_COMMAND = f"Hooks will do nothing, because {COMMAND} is neither on PATH nor in ~/{BIN}."


def user_site(layout: Layout) -> InstallRoot:
    site = InstallRoot(Path.home().resolve(), user=True)
    return site._replace(master=site.show(layout.user.master), store=site.show(layout.user.folder))


def project_site(layout: Layout) -> InstallRoot | None:
    """None in the home folder, where a project's host settings would be the person's own."""
    if layout.project is None or layout.root == Path.home().resolve():
        return None
    site = InstallRoot(layout.root)
    return site._replace(master=site.show(layout.project.master), store=site.show(layout.project.folder))


def all_sites(layout: Layout) -> list[InstallRoot]:
    return [site for site in (project_site(layout), user_site(layout)) if site]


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
