"""Whether what a citation names is still what its fingerprint was taken of."""

from typing import NamedTuple

from memory_skill.anchors import fingerprint
from memory_skill.anchors.citation import Citation
from memory_skill.anchors.fingerprint import Fingerprint
from memory_skill.anchors.renames import new_places
from memory_skill.anchors.tree import Tree

SAME, CHANGED, GONE = "same", "changed", "gone"

# Lines shorter than this, such as `return None`, turn up in unrelated files.
_DISTINCTIVE_BYTES = 24


class Verdict(NamedTuple):
    state: str
    now: Citation  # with renames and moved lines followed


def take(tree: Tree, citation: Citation) -> Fingerprint | None:
    """None when there is no such file, or nothing on the cited lines."""
    if not (paths := cited_files(tree, citation)):
        return None
    if citation.lines is None:
        return tree.fingerprint(*paths)
    taken = fingerprint.of_range(fingerprint.bare_lines(tree.read(paths[0])), citation.lines)
    return taken if taken.size else None


def judge(tree: Tree, citation: Citation, then: Fingerprint | None) -> Verdict:
    """Without a fingerprint, as for a citation typed by hand, only a path that is gone counts."""
    if not tree.admits(citation.base):
        return Verdict(GONE if then else SAME, citation)
    if (here := _in_place(tree, citation, then)).state != GONE or citation.base == ".":
        return here
    if then is None and tree.is_ignored(citation.path):
        return Verdict(SAME, citation)
    renamed, guesses = new_places(tree, citation.base)
    followed = _in_place(tree, citation.moved_to(renamed), then) if renamed else here
    if followed.state == SAME or then is None or then.size < (_DISTINCTIVE_BYTES if citation.lines else 1):
        return followed
    elsewhere = (_in_place(tree, citation.moved_to(place), then) for place in guesses)
    return next((verdict for verdict in elsewhere if verdict.state == SAME), followed)


def cited_files(tree: Tree, citation: Citation) -> list[str]:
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
