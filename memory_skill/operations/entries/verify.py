"""Verify: confirm that an entry holds for today's code, so that it is no longer stale."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple

from memory_skill.anchors import fingerprint
from memory_skill.anchors.citation import Citation
from memory_skill.anchors.judge import CHANGED, GONE, take
from memory_skill.anchors.tree import Tree
from memory_skill.arguments import strings
from memory_skill.errors import StoreError, UsageError, warn
from memory_skill.gate.screen import screen_values
from memory_skill.model import Entry
from memory_skill.operations.entries.remember import project_path
from memory_skill.operations.read.citing import all_citing
from memory_skill.results.entries import Verified
from memory_skill.store import git
from memory_skill.workspace.anchored import Anchor, Anchors, describe
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.batch import Batch
from memory_skill.write.commit import commit

_VERSIONS_SEARCHED = 50  # of a file, for the one that cited lines were taken from


class Stale(NamedTuple):
    entry: Entry
    reason: str


def stale_entries(workspace: Workspace, scope: str) -> list[Stale]:
    """Return the live entries whose cited code has changed or gone."""
    anchors = workspace.anchors
    found = [Stale(entry, "; ".join(_changes(anchors, entry))) for entry in all_citing(workspace.view(scope))]
    return [stale for stale in found if stale.reason]


def verify(workspace: Workspace, id: str, files: str | Sequence[str] | None) -> Verified:
    """Take new fingerprints, of `files` if given. Without them, renames and moved lines are written in."""
    screen_values({"files": files}, workspace.known_secrets)
    cited = [project_path(workspace, path) for path in strings("files", files or ())]
    (entry, changes), spooled, _ = commit(workspace, lambda batch: _decide(batch, batch.find(id), cited))
    return Verified("spooled" if spooled else "verified", workspace.view().get(entry.id) or entry, changes)


def _decide(batch: Batch, entry: Entry, cited: list[str]) -> tuple[Entry, list[str]]:
    anchors = batch.workspace.anchors
    batch.require_live(entry)
    if not (entry.files or cited):
        raise UsageError(f"{entry.id} cites no files. Name the ones that it is about with --files.")
    if (entry.files or entry.project_keys) and not anchors.applies(entry):
        raise UsageError(f"{entry.id} is about the files of another project. Verify it there.")
    if anchors.tree.repository and anchors.tree.repository.refusal:
        raise StoreError(anchors.tree.repository.refusal)
    for citation in map(Citation.parse, cited or entry.files):
        if anchors.tree.is_left_out(citation):
            raise UsageError(f"This sparse checkout leaves out {citation}, so {entry.id} was not confirmed.")
    for citation in map(Citation.parse, cited):
        if not take(anchors.tree, citation):
            raise UsageError(
                f"{citation} names nothing here, so {entry.id} was not confirmed. Check the path."
            )
    if not cited:
        followed = {anchor.written: _follow(anchors, entry, anchor) for anchor in anchors.watched(entry)}
        cited = [followed.get(written, written) for written in entry.files]
    fresh = anchors.anchored(entry._replace(files=tuple(dict.fromkeys(cited))), afresh=True)
    return batch.revise(entry, files=fresh.files, meta=fresh.meta), _changes(anchors, entry)


def _changes(anchors: Anchors, entry: Entry) -> list[str]:
    return [describe(anchor, verdict) for anchor, verdict in anchors.faults(entry).items()]


def _follow(anchors: Anchors, entry: Entry, anchor: Anchor) -> str:
    state, now = anchors.verdict(anchor)
    if state == CHANGED and now.lines:
        if span := _edited_span(anchors.tree, anchor, now):
            now = now._replace(lines=span)
        else:
            warn(f"The old lines could not be traced, so {now} is taken as it stands. --files cites others.")
    if state == GONE or not take(anchors.tree, now):
        raise UsageError(
            f"{anchor.written} is gone, so {entry.id} cannot be confirmed against it. If the entry still "
            "holds, cite today's code with --files; if not, supersede or retract it."
        )
    return anchor.written if now == anchor.citation else str(now)


def _edited_span(tree: Tree, anchor: Anchor, now: Citation) -> tuple[int, int] | None:
    """Return what became of edited lines: find them in git's history, and follow the diff."""
    path, lines = anchor.citation
    if not (lines and anchor.fingerprint):
        return None
    commits = "".join(tree.git("rev-list", f"-{_VERSIONS_SEARCHED}", "HEAD", "--", git.literal(path))).split()
    for revision in commits:
        old = fingerprint.bare_lines(tree.objects.content(f"{revision}:./{path}") or b"")
        if span := fingerprint.find_range(anchor.fingerprint, old, lines):
            return _carried(span, old, fingerprint.bare_lines(tree.read(now.path)))
    return None


def _carried(span: tuple[int, int], old: list[bytes], new: list[bytes]) -> tuple[int, int]:
    """Return the new lines that stand for the old span: an empty span when it was deleted."""
    start, end = span[0] - 1, span[1]
    runs = [
        (at + max(start - first, 0), until - max(last - end, 0)) if kind == "equal" else (at, until)
        for kind, first, last, at, until in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if first < end and last > start
    ]
    return runs[0][0] + 1, runs[-1][1]
