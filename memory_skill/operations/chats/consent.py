"""The person's setting `chats`, where it puts things, and taking them away when it is turned down."""

import contextlib
import os
from pathlib import Path

from memory_skill.folders import checksum
from memory_skill.store import places
from memory_skill.workspace.workspace import Workspace

OFF, SEARCH, KEEP = "off", "search", "keep"


def setting(workspace: Workspace) -> str:
    """Return the setting, which only a file of the person's own can turn on."""
    chosen = workspace.settings.chats
    return OFF if chosen == OFF or settings_come_with_project(workspace) else chosen


def settings_come_with_project(workspace: Workspace) -> bool:
    """Tell whether the user's settings file is in the project, where a clone's host settings can point it."""
    project = workspace.repository.root if workspace.repository else workspace.root
    return workspace.user_config.is_relative_to(project) and not places.absolute("~").is_relative_to(project)


def index_folder(workspace: Workspace) -> Path:
    """Return the folder of every project's index. Each settings file has one, which only it turns off."""
    return workspace.cache / f"chats-{checksum(workspace.user_config)}"


def index_path(workspace: Workspace) -> Path:
    """Return this project's index, which its worktrees share."""
    project = workspace.repository.common_dir if workspace.repository else workspace.root / "memory"
    return index_folder(workspace) / f"{places.folder_key(project)}.sqlite"


def automatic_copies(workspace: Workspace) -> Path:
    """Return the folder of the copies that the setting `keep` makes."""
    return workspace.state / "chats" / f"kept-{checksum(workspace.user_config)}"


def follow_setting(workspace: Workspace) -> None:
    """Delete what the setting no longer allows. Where that cannot be done, a later call does it."""
    chosen = workspace.settings.chats
    if chosen == OFF and os.path.exists(index_folder(workspace)):
        import shutil

        shutil.rmtree(index_folder(workspace), ignore_errors=True)
    if chosen != KEEP and os.path.exists(automatic_copies(workspace)):
        with contextlib.suppress(OSError):
            _stop_keeping(workspace)


def _stop_keeping(workspace: Workspace) -> None:
    """Delete the automatic copies. One whose original is gone cannot be made again, so it stays."""
    from memory_skill.importers.transcripts.copies import SUFFIX
    from memory_skill.importers.transcripts.finding import chats_in, host_transcripts

    originals = {chat.id for chat in chats_in(host_transcripts(workspace.environ, Path.home()))}
    folder = automatic_copies(workspace)
    for path in folder.iterdir():
        if path.suffix == SUFFIX and path.stem not in originals:
            path.replace(folder.parent / path.name)
        else:
            path.unlink()
    folder.rmdir()
