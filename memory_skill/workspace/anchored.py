"""The anchors of an entry. In its comment they read `anchors: 3fa1c0=1f4.9c2e01aa.7b11d3f0 ...`.

Each is keyed by a checksum of its citation, so a hand edit or a merge of `files` cannot pair a
fingerprint with the wrong path.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory_skill.anchors.citation import Citation
from memory_skill.anchors.fingerprint import Fingerprint
from memory_skill.anchors.judge import GONE, SAME, Verdict, judge, take
from memory_skill.anchors.remembered import remembered_verdict
from memory_skill.anchors.tree import Tree
from memory_skill.errors import warn
from memory_skill.model import PROJECT, Entry
from memory_skill.store.identity import Identity
from memory_skill.store.places import folder_key

_ANCHORS = "anchors"  # in `meta`
_UNWATCHED = "-"  # in place of a fingerprint: there was nothing to take one of
# The keys for the project that a global entry's paths count from. The first release reads only the one.
_PLACE, _REST_OF_PLACE = "in", "at"


class Anchor(NamedTuple):
    written: str  # as it stands in `files`
    citation: Citation
    fingerprint: Fingerprint | None  # None for a citation that was typed by hand


class Anchors:
    """Judges and records a project's anchors against one tree. `cache` is where quick verdicts are kept."""

    def __init__(self, tree: Tree, cache: Path, project: Identity) -> None:
        self.tree = tree
        self._cache = cache
        self._identity = project
        self._verdicts: dict[tuple[Anchor, bool], Verdict] = {}

    def applies(self, entry: Entry) -> bool:
        """Whether the entry's paths are this project's. The same path in another means nothing."""
        return entry.scope == PROJECT or self._identity.owns(entry.project_keys or _place(entry))

    def watched(self, entry: Entry) -> Iterator[Anchor]:
        """Yield the entry's anchors that can be judged here."""
        recorded = _recorded(entry)
        for written in entry.files if self.applies(entry) else ():
            citation = Citation.parse(written)
            if (value := recorded.get(_key(citation), "")) != _UNWATCHED:
                yield Anchor(written, citation, Fingerprint.parse(value))

    def verdict(self, anchor: Anchor, *, quick: bool = False) -> Verdict:
        """Judge an anchor. `quick` takes a verdict from the cache, if the files look as they did then."""
        if (anchor, quick) not in self._verdicts:
            question = self.tree, anchor.citation, anchor.fingerprint
            folder = self._cache / f"{folder_key(self.tree.root)}.anchors"
            self._verdicts[anchor, quick] = (
                remembered_verdict(*question, folder) if quick else judge(*question)
            )
        return self._verdicts[anchor, quick]

    def faults(self, entry: Entry, *, quick: bool = False) -> dict[Anchor, Verdict]:
        """Return the anchors whose code has changed or gone."""
        verdicts = {anchor: self.verdict(anchor, quick=quick) for anchor in self.watched(entry)}
        return {anchor: verdict for anchor, verdict in verdicts.items() if verdict.state != SAME}

    def anchored(self, entry: Entry, *, afresh: bool = False) -> Entry:
        """Return the entry with a fingerprint for each citation that has none; `afresh`, for all of them."""
        meta = {key: value for key, value in entry.meta.items() if key != _ANCHORS}
        if not entry.files:
            return entry._replace(meta=meta)
        recorded = _recorded(entry)
        values = {}
        if entry.scope != PROJECT and not entry.project_keys:
            first, *rest = _place(entry) or self._identity.recorded
            values = {_PLACE: first} | ({_REST_OF_PLACE: ",".join(rest)} if rest else {})
        here = self.applies(entry) or not (entry.project_keys or _place(entry))
        for citation in map(Citation.parse, entry.files):
            kept = None if afresh else recorded.get(_key(citation))
            values[_key(citation)] = kept or (self._take(citation) if here else _UNWATCHED)
        return entry._replace(meta=meta | {_ANCHORS: " ".join(map("=".join, values.items()))})

    def _take(self, citation: Citation) -> str:
        """Return a citation's fingerprint as it is stored, or warn that it has none.

        An ignored file gets none: other clones lack it, and it may be a secret that a checksum would betray.
        """
        if self.tree.is_refused or self.tree.is_left_out(citation):
            warn(f"{citation} cannot be seen whole from here. `memory-skill verify` can watch it later.")
            return ""
        if not self.tree.admits(citation.base):
            why = "is outside the project"
        elif self.tree.is_ignored(citation.path):
            why = "is ignored by git"
        elif taken := take(self.tree, citation):
            return str(taken)
        else:
            why = "names no line with text" if self.tree.is_file(citation.path) else "names no file here"
        warn(f"{citation} {why}, so changes to it will not be noticed.")
        return _UNWATCHED

    def against(self, tree: Tree) -> "Anchors":
        """Return the same project's anchors, judged against another tree."""
        return Anchors(tree, self._cache, self._identity)


def describe(anchor: Anchor, verdict: Verdict) -> str:
    """Say what has become of the cited code."""
    if verdict.state == GONE:
        return f"{anchor.written} is gone"
    renamed = f" (now {verdict.now.path})" if verdict.now.path != anchor.citation.path else ""
    return f"{anchor.written}{renamed} has changed"


def _recorded(entry: Entry) -> dict[str, str]:
    return dict(pair.partition("=")[::2] for pair in entry.meta.get(_ANCHORS, "").split())


def _place(entry: Entry) -> list[str]:
    """Return the keys of the project in which a global entry's citations were made."""
    recorded = _recorded(entry)
    return [key for name in (_PLACE, _REST_OF_PLACE) for key in recorded.get(name, "").split(",") if key]


def _key(citation: Citation) -> str:
    return f"{zlib.crc32(str(citation).encode(errors='replace')):08x}"[:6]
