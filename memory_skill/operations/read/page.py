"""View: write the page on which a person sees what their agent believes."""

import os
from pathlib import Path
from typing import TextIO

from memory_skill.errors import StoreError, UsageError, warn
from memory_skill.index.index import Index
from memory_skill.index.view import View
from memory_skill.model import PROJECT, USER
from memory_skill.operations.read.page_folders import default_page
from memory_skill.operations.read.page_stories import stories
from memory_skill.operations.read.usage import opened
from memory_skill.output import viewer
from memory_skill.results.reading import Page
from memory_skill.store.places import absolute
from memory_skill.workspace.workspace import Workspace

STREAM = "-"  # a page's `file`, when it went to a stream


def write_page(workspace: Workspace, scope: str, out: str | os.PathLike[str] | TextIO | None) -> Page:
    """Write the page to a file or a stream. The project's page has nothing of the person who made it."""
    if not (out is None or isinstance(out, str | os.PathLike) or hasattr(out, "write")):
        raise UsageError(f"out must be a path or a text stream, not {type(out).__name__}.")
    is_shared = scope == PROJECT
    view = _teammates_view(workspace) if is_shared else workspace.view(scope)
    told = stories(view, workspace.anchors, {} if is_shared else opened(workspace))
    project = workspace.identity.name if workspace.identity else None
    heading = [project, "as a teammate sees it" if is_shared else None, workspace.today]
    page = viewer.render(told, " · ".join(filter(None, heading)), workspace.known_secrets)
    count = sum(story.listed for story in told)
    if not (out is None or isinstance(out, str | os.PathLike)):
        out.write(page)
        return Page(STREAM, count)
    path = absolute(out) if out else default_page(workspace)
    _save(path, page)
    repository = workspace.repository
    if repository and path.is_relative_to(repository.root) and any(s.entry.scope == USER for s in told):
        warn(f"{path.name} holds your personal entries, and is inside the repository. Do not commit it.")
    return Page(str(path), count)


def _teammates_view(workspace: Workspace) -> View:
    """Return the project's entries as someone sees them whose own store is empty."""
    own = workspace.view(PROJECT)
    return View(
        own.indexes,
        user=Index(workspace.user, None),  # never refreshed, so it holds nothing
        project=own.project,
        today=own.today,
        branch=own.branch,
        branch_fate=own.branch_fate,
        mark=own.mark,
    )


def _save(path: Path, page: str) -> None:
    """Write the page for its owner alone, over no file but an earlier page."""
    try:
        if path.is_file() and path.stat().st_size:
            with open(path, "rb") as stream:
                if viewer.MARK.encode() not in stream.read(200):
                    raise UsageError(
                        f"{path} is not a page of ours, so it was left alone. Choose another name."
                    )
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            stream.write(page.encode())
    except OSError as error:
        raise StoreError(
            f"Cannot write {path}: {error.strerror}. Choose another place with --out."
        ) from error
