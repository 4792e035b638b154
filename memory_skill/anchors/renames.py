"""Where a file or folder that is gone may be now."""

import posixpath
from collections import Counter

from memory_skill.anchors.citation import is_within
from memory_skill.anchors.tree import Tree, literal, parents

_MOST_GUESSES = 50  # each is read; the likeliest come first


def new_places(tree: Tree, path: str) -> tuple[str | None, list[str]]:
    """The new name that git knows for `path`, and other places that may hold its content.

    Those are the files that came after it went. Where history does not tell, as in a shallow clone, they
    are all files.
    """
    if commit := _last_commit_with(tree, path):
        changes = tree.arrivals_since(commit)
        arrivals = [*(new for _, new in changes), *tree.untracked()]
    else:
        changes, arrivals = [], tree.files()
    moves = Counter(
        new.removesuffix(rest)
        for old, new in changes
        if old and is_within(old, path) and new.endswith(rest := old.removeprefix(path))
    )
    return next((new for new, _ in moves.most_common(1)), None), _likeliest(path, arrivals)


def _last_commit_with(tree: Tree, path: str) -> str | None:
    last = "".join(tree.git("rev-list", "-1", tree.revision, "--", literal(path))).strip()
    candidates = (tree.revision, f"{last}^", f"{last}^2") if last else ()
    return next(
        (commit for commit in candidates if tree.git("rev-parse", "-q", "--verify", f"{commit}:./{path}")),
        None,
    )


def _likeliest(path: str, arrivals: list[str]) -> list[str]:
    """The files of the same type, or for a name without a suffix the folders too: same name, then nearest."""
    name, suffix = posixpath.basename(path), posixpath.splitext(path)[1]
    places = {*arrivals, *(folder for arrival in arrivals for folder in parents(arrival))}
    above = set(parents(path))
    return sorted(
        (place for place in places if posixpath.splitext(place)[1] == suffix),
        key=lambda place: (
            posixpath.basename(place) != name,
            -len(above.intersection(parents(place))),
            place,
        ),
    )[:_MOST_GUESSES]
