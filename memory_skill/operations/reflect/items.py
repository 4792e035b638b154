"""What a judge is shown, and how an item that needs no change is kept from coming back."""

import sys
from collections.abc import Collection, Sequence
from typing import NamedTuple

from memory_skill.markdown.ids import short_hash
from memory_skill.model import Entry
from memory_skill.results.reflect import Excerpt, WorklistItem
from memory_skill.write.quoting import clip
from memory_skill.write.subjects import fingerprint

COVERS = "covers"  # in a written summary's `meta`: the fingerprint of its entity's entries at the time
KEPT = "kept"  # in `meta`: the digests of the items about this entry that a judge has let stand
MOST_KEPT = 20
UNTITLED = "untitled"  # the kind of item that asks for titles and cues

_EXCERPT_CHARACTERS = 400  # most entries fit whole; `show` has the rest
_UNTITLED_CHARACTERS = 240  # an entry's subject and point come first, and a title needs no more


class Candidate(NamedTuple):
    """An item before it has won its place in the budget."""

    kind: str
    value: float  # from 0 to 100, across kinds
    note: str
    entries: Sequence[Entry]  # the first is one that the judge may change
    evidence: Sequence[Entry] = ()
    dependents: Sequence[Entry] = ()
    occasion: str = ""  # makes it a new item, though its entries are the same
    insists: bool = False  # it comes back even if it was kept

    @property
    def digest(self) -> str:
        """What a `keep` records. It changes with the item's entries."""
        shown = () if self.kind == UNTITLED else (*self.entries, *self.evidence)  # its occasion has them all
        return short_hash(f"{self.kind} {self.occasion} {fingerprint(shown)}", 4)

    @property
    def key(self) -> str:
        """What a `keep` names."""
        return f"{self.entries[0].id}/{self.digest}"

    @property
    def is_kept(self) -> bool:
        """Whether a judge has let this very item stand."""
        kept = [digest for entry in self.entries for digest in entry.meta.get(KEPT, "").split()]
        return bool(kept) and not self.insists and self.digest in kept

    def item(self, secrets: Collection[str], *, whole: bool = False) -> WorklistItem:
        """Return the item as the judge sees it, with its texts cut unless they are wanted `whole`."""
        most = _UNTITLED_CHARACTERS if self.kind == UNTITLED else _EXCERPT_CHARACTERS
        most = sys.maxsize if whole else most
        parts = (self.entries, self.evidence, self.dependents)
        shown = ([excerpt(entry, secrets, most) for entry in part] for part in parts)
        return WorklistItem(self.kind, self.key, self.note, *shown)


def excerpt(entry: Entry, secrets: Collection[str], most: int = _EXCERPT_CHARACTERS) -> Excerpt:
    """Return what a judgement needs of an entry, with `most` characters of its text."""
    text = clip(entry.text, most, secrets)
    return Excerpt._make(getattr(entry, name) for name in Excerpt._fields)._replace(text=text)
