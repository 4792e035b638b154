"""Verdicts kept in the cache, so that a hook neither reads a cited folder nor asks git at every prompt.

A verdict holds for as long as every path that it was drawn from looks the same to `stat`.
That code is gone could be undone by a new file anywhere, so such a verdict holds for a day at most.
"""

import contextlib
import json
import os
import posixpath
import zlib
from collections.abc import Iterable
from pathlib import Path

from memory_skill.anchors.citation import Citation, is_within
from memory_skill.anchors.fingerprint import Fingerprint
from memory_skill.anchors.judge import GONE, Verdict, judge
from memory_skill.anchors.tree import Tree

# File times move in ticks, two seconds on FAT: a file newer than that could change again unseen.
SETTLED_NS = 2_000_000_000
_DAY_NS = 24 * 3600 * 10**9


def remembered_verdict(tree: Tree, citation: Citation, then: Fingerprint | None, folder: Path) -> Verdict:
    """Judge a citation, or take the verdict from `folder` if what it rested on is unchanged."""
    question = f"{citation} {then}"
    file = folder / f"{zlib.crc32(question.encode(errors='replace')):08x}.json"
    with contextlib.suppress(OSError, ValueError, TypeError):
        asked, state, now, watched, stamp, when = json.loads(file.read_bytes())
        expired = state == GONE and abs(tree.since - when) > _DAY_NS
        if asked == question and not expired and _stamp(tree, watched)[0] == stamp:
            return Verdict(state, Citation.parse(now))

    tree.seen.clear()
    verdict = judge(tree, citation, then)
    watched = sorted(tree.seen)
    if verdict.state == GONE:  # the places that were searched in vain change with every day's work
        near = [path for path in watched if is_within(path, citation.base)]
        watched = [posixpath.dirname(citation.base), *near] if near else []
    stamp, newest = _stamp(tree, watched)
    if watched and newest < tree.since - SETTLED_NS:
        with contextlib.suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            file.write_text(
                json.dumps([question, verdict.state, str(verdict.now), watched, stamp, tree.since])
            )
    return verdict


def _stamp(tree: Tree, paths: Iterable[str]) -> tuple[int, int]:
    """Return a checksum of how the paths look, and the time of the latest change among them."""
    checksum = newest = 0
    for path in paths:
        try:
            status = os.stat(os.path.join(tree.root, path))
        except OSError:
            continue
        looks = (path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        checksum = zlib.crc32(ascii(looks).encode(), checksum)
        newest = max(newest, status.st_mtime_ns, status.st_ctime_ns)
    return checksum, newest
