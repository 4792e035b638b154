"""What a judge is shown, and how an item that needs no change is kept from coming back."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from memory_skill.markdown.ids import short_hash
from memory_skill.model import Entry
from memory_skill.results.reflect import Excerpt, WorklistItem
from memory_skill.write.quoting import clip
from memory_skill.write.subjects import fingerprint

COVERS = "covers"  # in a written summary's `meta`: the fingerprint of its entity's entries at the time
KEPT = "kept"  # in `meta`: the marks of the items about this entry that a judge has let stand
MOST_KEPT = 20
_EXCERPT_CHARACTERS = 400  # most entries fit whole; `show` has the rest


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
    def mark(self) -> str:
        return short_hash(f"{self.kind} {self.occasion} {fingerprint([*self.entries, *self.evidence])}", 4)

    @property
    def is_kept(self) -> bool:
        marks = [mark for entry in self.entries for mark in entry.meta.get(KEPT, "").split()]
        return bool(marks) and not self.insists and self.mark in marks

    def item(self, secrets: Collection[str]) -> WorklistItem:
        shown = (
            [excerpt(e, secrets) for e in part] for part in (self.entries, self.evidence, self.dependents)
        )
        return WorklistItem(self.kind, f"{self.entries[0].id}/{self.mark}", self.note, *shown)


def excerpt(entry: Entry, secrets: Collection[str]) -> Excerpt:
    text = clip(entry.text, _EXCERPT_CHARACTERS, secrets)
    return Excerpt._make(getattr(entry, name) for name in Excerpt._fields)._replace(text=text)
