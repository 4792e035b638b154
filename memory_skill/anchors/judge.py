"""Whether what a citation names is still what its fingerprint was taken of."""

from typing import NamedTuple

from memory_skill.anchors import fingerprint
from memory_skill.anchors.citation import Citation
from memory_skill.anchors.fingerprint import Fingerprint
from memory_skill.anchors.tree import Tree

SAME, CHANGED, GONE = "same", "changed", "gone"

# Lines shorter than this, such as `return None`, turn up in unrelated files.
_DISTINCTIVE_BYTES = 24


class Verdict(NamedTuple):
    state: str
    now: Citation  # with renames and moved lines followed


def take(tree: Tree, citation: Citation) -> Fingerprint | None:
    """Return the fingerprint of what is cited, or None if there is no such file or the lines are blank."""
    if not (paths := cited_files(tree, citation)):
        return None
    if citation.lines is None:
        return tree.fingerprint(*paths)
    taken = fingerprint.of_range(fingerprint.bare_lines(tree.read(paths[0])), citation.lines)
    return taken if taken.size else None


def judge(tree: Tree, citation: Citation, then: Fingerprint | None) -> Verdict:
    """Compare what a citation names with its fingerprint, and follow it if it has moved.

    Without a fingerprint, as for a citation typed by hand, only a path that is gone counts, and a glob may
    be for files that are yet to come. What cannot be seen from this checkout is not called changed.
    """
    if not tree.admits(citation.base):
        return Verdict(GONE if then else SAME, citation)
    if (here := _in_place(tree, citation, then)).state == SAME or tree.is_file(citation.path):
        return here
    if tree.is_refused:
        tree.seen.clear()  # so that this verdict is not kept
        return Verdict(SAME, citation)
    if tree.is_left_out(citation):
        return Verdict(SAME, citation)
    if then is None and (citation.base != citation.path or tree.is_ignored(citation.path)):
        return Verdict(SAME, citation)
    if here.state != GONE or citation.base == ".":
        return here
    renamed, guesses = tree.new_places(citation.base)
    followed = _in_place(tree, citation.moved_to(renamed), then) if renamed else here
    if followed.state == SAME or then is None or then.size < (_DISTINCTIVE_BYTES if citation.lines else 1):
        return followed
    elsewhere = (_in_place(tree, citation.moved_to(place), then) for place in guesses)
    return next((verdict for verdict in elsewhere if verdict.state == SAME), followed)


def cited_files(tree: Tree, citation: Citation) -> list[str]:
    """Return the files that a citation takes in."""
    if tree.is_file(citation.path):
        return [citation.path]
    if citation.lines or tree.is_file(citation.base):
        return []
    return [path for path in tree.files(citation.base) if citation.covers(path) and tree.is_file(path)]


def _in_place(tree: Tree, citation: Citation, then: Fingerprint | None) -> Verdict:
    if not (paths := cited_files(tree, citation)):
        return Verdict(GONE, citation)
    if then is None:
        return Verdict(SAME, citation)
    if citation.lines is None:
        same = fingerprint.same_files(then, tree.fingerprint(*paths))
        return Verdict(SAME if same else CHANGED, citation)
    span = fingerprint.find_range(then, fingerprint.bare_lines(tree.read(paths[0])), citation.lines)
    return Verdict(SAME, citation._replace(lines=span)) if span else Verdict(CHANGED, citation)
