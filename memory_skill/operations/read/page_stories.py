"""What the viewer tells about each entry. The links and the words are those of `show`."""

from collections.abc import Iterable, Mapping

from memory_skill.index.disputes import Forks
from memory_skill.index.quotes import outdated
from memory_skill.index.view import View
from memory_skill.model import FORGOTTEN, PROMOTED_TO, ROOT, Entry, Filter
from memory_skill.operations.read.explain import explain, explanation_rows, resolve
from memory_skill.operations.read.show import predecessors, successors
from memory_skill.output.lines import cautions
from memory_skill.output.viewer import PART_LINKS, Story
from memory_skill.workspace.anchored import Anchors, describe
from memory_skill.workspace.marks import DISPUTED, STALE


def stories(view: View, anchors: Anchors, opened: Mapping[str, tuple[int, str]]) -> list[Story]:
    """Return a story for each entry, newest first, and then for whatever else those lead to."""
    with view.snapshot():
        teller = _Teller(view, anchors)
        told = [teller.story(entry) for entry in teller.listed]
        told += (teller.story(entry)._replace(listed=False) for entry in teller.reached)
    return [story._replace(opened=opened.get(story.entry.id)) for story in told]


class _Teller:
    """Tells stories, and adds to `reached` each entry that they name and that is not `listed`."""

    def __init__(self, view: View, anchors: Anchors) -> None:
        self._view = view
        self._anchors = anchors
        # Until the next fold, a summary may still hold the words of an entry that was forgotten.
        self._withheld = {id for index in view.stocked for id in outdated(index)}
        by_id: dict[str, Entry] = {}
        for entry in view.entries(Filter(dead=True)):
            # An id stands twice when a root's note was imported. The page has the one that `show` gives.
            by_id[entry.id] = (view.get(entry.id) or entry) if entry.id in by_id else entry
        self.listed = [entry for id, entry in by_id.items() if id not in self._withheld]
        self.reached: list[Entry] = []
        self._known = {entry.id for entry in self.listed}
        self._rivals: dict[str, list[str]] = {}
        for index in (index for index in view.stocked if index.store.scope != ROOT):
            for sides in Forks(index).disputes:
                for id in sides:
                    self._rivals.setdefault(id, []).extend(other for other in sides if other != id)

    def story(self, entry: Entry) -> Story:
        """Return what the page tells about an entry."""
        view = self._view
        faults = self._anchors.faults(entry, quick=True) if STALE in entry.marks else {}
        rivals = self._rivals.get(entry.id, []) if DISPUTED in entry.marks else []
        previous, next = (self._part(entry.tags.get(tag)) for tag in PART_LINKS)
        is_promoted = entry.status == FORGOTTEN and PROMOTED_TO in entry.meta
        return Story(
            entry,
            cautions=["promoted"] if is_promoted else cautions(entry, view.branch),
            replaces=self._names(predecessors(view, entry)),
            replaced_by=[] if entry.live else self._names(successors(view, entry)),
            grounds=[(figure, words, self._name(source)) for figure, words, source in self._grounds(entry)],
            rivals=self._names(map(view.get, rivals)),
            faults=[(verdict.state, describe(anchor, verdict)) for anchor, verdict in faults.items()],
            previous=previous,
            next=next,
        )

    def _grounds(self, entry: Entry) -> Iterable[tuple[str, str, Entry | None]]:
        """Return the account of a belief's confidence, or the sources of any other entry."""
        if why := explain(self._view, entry):
            return explanation_rows(why)
        return [("", "from", source) for id in entry.derived_from if (source := resolve(self._view, id))]

    def _part(self, id: str | None) -> str | None:
        return self._name(resolve(self._view, id)) if id else None

    def _names(self, entries: Iterable[Entry | None]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self._name, entries))))

    def _name(self, entry: Entry | None) -> str | None:
        """Return the id by which a story names an entry, and see that the entry is on the page."""
        if entry is None or entry.id in self._withheld:
            return None
        if entry.id not in self._known:
            self._known.add(entry.id)
            self.reached.append(entry)
        return entry.id
