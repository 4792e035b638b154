"""Verdicts kept in the cache, so that a hook neither reads a cited folder nor asks git at every prompt.

A verdict holds for as long as every path that it was drawn from looks the same to `stat`.
"""

import contextlib
import json
import os
import time
import zlib
from collections.abc import Iterable
from pathlib import Path

from memory_skill.operations.anchors.citation import Citation
from memory_skill.operations.anchors.fingerprint import Fingerprint
from memory_skill.operations.anchors.judge import SAME, Verdict, judge
from memory_skill.operations.anchors.tree import Tree
from memory_skill.store.git import Repository

# File times move in ticks, two seconds on FAT: a file newer than that could change again unseen.
SETTLED_NS = 2_000_000_000


def remembered_verdict(tree: Tree, citation: Citation, then: Fingerprint | None, folder: Path) -> Verdict:
    question = f"{citation} {then}"
    file = folder / f"{zlib.crc32(question.encode(errors='replace')):08x}.json"
    with contextlib.suppress(OSError, ValueError, TypeError):
        asked, state, now, watched, stamp = json.loads(file.read_bytes())
        if asked == question and _stamp(tree, watched)[0] == stamp:
            return Verdict(state, Citation.parse(now))

    started = time.time_ns()
    tree.seen.clear()
    verdict = judge(tree, citation, then)
    watched = sorted(filter(tree.admits, tree.seen))
    if tree.git_root and verdict.state != SAME:  # a checkout or a pull may bring it back under another name
        watched.append(str(Repository(tree.git_root).git_dir / "logs" / "HEAD"))
    stamp, newest = _stamp(tree, watched)
    if newest < started - SETTLED_NS:
        with contextlib.suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            file.write_text(json.dumps([question, verdict.state, str(verdict.now), watched, stamp]))
    return verdict


def _stamp(tree: Tree, paths: Iterable[str]) -> tuple[int, int]:
    """A checksum of how the paths look, and the time of the latest change among them."""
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
