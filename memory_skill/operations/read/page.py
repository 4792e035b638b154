"""View: write the page on which a person sees what their agent believes."""

import os
from pathlib import Path
from typing import TextIO

from memory_skill.errors import StoreError, UsageError, warn
from memory_skill.markdown.evidence_log import read_changes
from memory_skill.model import USER, Entry, Filter
from memory_skill.operations.read.show import named_successor
from memory_skill.output import viewer
from memory_skill.results.reading import Page
from memory_skill.store.places import absolute, folder_key
from memory_skill.workspace.workspace import Workspace

PAGES = "pages"  # in the cache folder


def write_page(workspace: Workspace, scope: str, out: str | os.PathLike[str] | TextIO | None) -> Page:
    """By default the page goes to the cache folder, where no commit can pick up personal entries."""
    entries = workspace.view(scope).entries(Filter(dead=True))
    replaces = {entry.id: list(entry.supersedes) for entry in entries}
    for entry in entries:
        if (successor := named_successor(entry)) in replaces and entry.id not in replaces[successor]:
            replaces[successor].append(entry.id)
    shown = [viewer.Shown(entry, replaces[entry.id], _grounds(entry)) for entry in entries]
    project = workspace.identity.name if workspace.identity else None
    page = viewer.render(shown, project, workspace.today, workspace.known_secrets)
    if not (out is None or isinstance(out, str | os.PathLike)):
        out.write(page)
        return Page("-", len(entries))
    path = absolute(out) if out else workspace.cache / PAGES / f"{folder_key(workspace.root / 'page')}.html"
    _save(path, page)
    repository = workspace.repository
    if repository and path.is_relative_to(repository.root) and any(entry.scope == USER for entry in entries):
        warn(f"{path.name} holds your personal entries, and is inside the repository. Do not commit it.")
    return Page(str(path), len(entries))


def _grounds(entry: Entry) -> list[tuple[str, str]]:
    moves = [(f"{m.verdict} {m.change:+.2f}", m.evidence) for m in read_changes(entry).values() if m.evidence]
    return [*(("rests on", id) for id in entry.derived_from), *moves]


def _save(path: Path, page: str) -> None:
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
