"""Where a file or folder that is gone may be now."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from memory_skill.anchors.citation import parents

_MOST_GUESSES = 50  # each is read; the likeliest come first


def commonest_move(path: str, moves: Iterable[tuple[str, str]]) -> str | None:
    """Return the new name of a file, or of a folder the one that most of its files moved to."""
    places = Counter(
        new.removesuffix(rest) for old, new in moves if new.endswith(rest := old.removeprefix(path))
    )
    return next((new for new, _ in places.most_common(1)), None)


class Places:
    """Files and their folders, arranged for guessing which of them holds what a lost path held."""

    def __init__(self, files: Iterable[str]) -> None:
        self._named: dict[str, list[str]] = {}
        self._below: dict[tuple[str, str], list[str]] = {}  # by a folder above them, and their suffix
        for place in sorted({place for file in files for place in (file, *parents(file))}):
            self._named.setdefault(posixpath.basename(place), []).append(place)
            for folder in (*parents(place), ""):
                self._below.setdefault((folder, posixpath.splitext(place)[1]), []).append(place)

    def likeliest(self, path: str) -> Iterator[str]:
        """Yield the places with the path's suffix: those of its name first, then the nearest."""
        above, suffix = list(parents(path)), posixpath.splitext(path)[1]
        named = sorted(
            self._named.get(posixpath.basename(path), ()), key=lambda place: _distance(path, place)
        )
        near = chain.from_iterable(self._below.get((folder, suffix), ()) for folder in (*above, ""))
        seen: set[str] = set()
        for place in chain(named, near):
            if len(seen) == _MOST_GUESSES:
                return
            if place not in seen:
                seen.add(place)
                yield place


def _distance(path: str, place: str) -> int:
    """Return a number that is lower the more two paths have in common at their starts and their ends."""
    return -len(posixpath.commonprefix([path, place])) - len(
        posixpath.commonprefix([path[::-1], place[::-1]])
    )
