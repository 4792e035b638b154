"""Taking imported entries into a batch, where one that is refused does not stop the rest."""

from collections.abc import Callable, Sequence
from functools import cached_property

from memory_skill.arguments import tidy
from memory_skill.beliefs.decay import ARRIVED, awaits_arrival
from memory_skill.errors import RefusedError, SecretError, UsageError
from memory_skill.importers.drafts import Draft
from memory_skill.importers.parts import Parts
from memory_skill.markdown.ids import new_id, short_hash
from memory_skill.model import BELIEFS, FORGOTTEN, SUPERSEDED, Entry, Filter
from memory_skill.results.transfer import Skipped
from memory_skill.write.batch import ADDED, Batch

_ORIGIN = "origin"  # in `meta`: a digest of the path of the note or record that the entry came from
_IN_THE_SOURCE = "in the source of the import"


class ImportBatch:
    """`parts_of` gives the entries, with their ids, that some drafts would be in this import."""

    def __init__(self, batch: Batch, parts_of: Callable[[Sequence[Draft]], list[Parts]]) -> None:
        self.batch = batch
        self.added: list[Entry] = []
        self.superseded: list[str] = []
        self.skipped: list[Skipped] = []
        self._parts_of = parts_of

    def take(self, draft: Draft, parts: list[Entry]) -> None:
        """Add a draft's entries, or report why not."""
        try:
            if draft.entry.status == FORGOTTEN:
                self._take_tombstone(draft, parts[0])
            elif draft.earlier and not self.batch.get(parts[0].id):
                self._take_recut(draft, parts)
            else:
                self._replace(draft, parts, [])
        except (RefusedError, UsageError) as error:
            code = error.code if isinstance(error, SecretError) else "invalid"
            self.skipped.append(Skipped(draft.where, code, _first_sentence(error)))

    def finish(self) -> "ImportBatch":
        """Note which stored entries the import has ended."""
        batch = self.batch
        batch.drop_redundant_statuses()  # as if the entries had been written here
        self.superseded = [id for id, old in batch.before.items() if old.live and self._is_newly_dead(id)]
        return self

    def _is_newly_dead(self, id: str) -> bool:
        now = self.batch.get(id)
        return bool(now and not now.live and self.batch.view.get(id))

    def _take_recut(self, draft: Draft, parts: list[Entry]) -> None:
        """Take a draft whose lines the first release may have stored as other entries.

        Those stay while the source is as it was. Once it changes, the draft takes their place, unless the
        person has ended one of them: then only what is new comes in, so that nothing comes back.
        """
        note, passages = (
            self._parts_of([old for old in draft.earlier if bool(old.lines) == is_passage])
            for is_passage in (False, True)
        )
        find: Callable[[Entry], Entry | None]
        find = self._stored if draft.entry.live else lambda part: self.batch.view.get(part.id)
        cut = note if any(find(each.entries[0]) for each in note) else passages
        found = [find(each.entries[0]) for each in cut]
        stored = [entry for each in cut for entry in map(find, each.entries) if entry]
        # A finished todo came in dead, which is nobody's doing.
        is_ended = any(
            old and not old.live and each.draft.entry.live for each, old in zip(cut, found, strict=True)
        )
        if stored and (is_ended or (all(found) and not draft.mends)):
            self._keep(draft, stored)
            for each, old in zip(cut, found, strict=True):
                if draft.entry.live and not old:
                    self._add(each.draft, each.entries)
        else:
            edited_notes = [old for each in note for old in self._from_origin(each.draft, parts[0].scope)]
            self._replace(draft, parts, [*stored, *edited_notes])

    def _stored(self, part: Entry) -> Entry | None:
        """Return the entry that stands for a part, unless an import has put another in its place."""
        view = self.batch.view
        entry = view.get(part.id)
        if entry and entry.status == SUPERSEDED and part.live:
            by_import = entry.reason == _IN_THE_SOURCE or any(
                "imported" in new.meta for new in view.replacements(entry)
            )
            return None if by_import else entry
        return entry

    def _replace(self, draft: Draft, parts: list[Entry], former: list[Entry]) -> None:
        """Add the parts, in place of `former` and of what the same note or record said before an edit."""
        if draft.origin:
            parts = [part._replace(meta={**part.meta, _ORIGIN: short_hash(draft.origin)}) for part in parts]
        candidates = [*former, *self._from_origin(draft, parts[0].scope)]
        texts = {tidy(part).text for part in parts} if candidates else set()
        stale = {
            old.id: old for old in map(self.batch.current, candidates) if old.live and old.text not in texts
        }
        if stale:
            first = parts[0]._replace(
                supersedes=(*parts[0].supersedes, *stale),
                pinned=parts[0].pinned or any(old.pinned for old in stale.values()),
            )
            parts = [self._renewed(part) for part in (first, *parts[1:])]
        self._add(draft, parts)
        for old in filter(lambda old: old.live, map(self.batch.current, stale.values())):
            self.batch.close(old, SUPERSEDED, _IN_THE_SOURCE)

    def _add(self, draft: Draft, entries: list[Entry]) -> None:
        batch = self.batch
        for entry in entries:
            if draft.seed and not batch.get(entry.id):
                entry = entry._replace(entities=(*entry.entities, *batch.entities.suggest(entry.text)))
            is_belief = entry.section == BELIEFS and entry.live
            if is_belief and (draft.seed or awaits_arrival(entry, batch.workspace.today)):
                entry = entry._replace(meta=self._arrived(entry))
            status, stored = batch.add(entry, stamp=False)
            if status == ADDED:
                self.added.append(stored)
            else:
                self._keep(draft._replace(entry=entry), [stored])

    def _keep(self, draft: Draft, stored: list[Entry]) -> None:
        """Report a draft as stored already. If the source has closed it since, close what stands for it."""
        kept = [entry for entry in map(self.batch.current, stored) if entry.status != FORGOTTEN]
        if kept:
            self.skipped.append(Skipped(draft.where, "duplicate", f"is already stored as {kept[0].id}"))
        else:
            self.skipped.append(Skipped(draft.where, FORGOTTEN, "was forgotten or promoted here"))
        for entry in filter(lambda entry: entry.live, kept):
            if not draft.entry.live and entry.scope == draft.entry.scope:
                self.batch.close(entry, draft.entry.status, draft.entry.reason or _IN_THE_SOURCE)
            elif awaits_arrival(entry, self.batch.workspace.today):  # of a store that opened in place
                self.batch.revise(entry, meta=self._arrived(entry))

    def _arrived(self, belief: Entry) -> dict[str, str]:
        return {**belief.meta, ARRIVED: self.batch.workspace.today}

    def _renewed(self, part: Entry) -> Entry:
        """Give a part a new id if an edit went back to an earlier wording, whose id a dead entry has."""
        known = self.batch.get(part.id)
        return part._replace(id=new_id(part.text)) if known and known.status == SUPERSEDED else part

    def _from_origin(self, draft: Draft, scope: str) -> list[Entry]:
        return self._by_origin.get((scope, short_hash(draft.origin)), []) if draft.origin else []

    @cached_property
    def _by_origin(self) -> dict[tuple[str, str], list[Entry]]:
        found: dict[tuple[str, str], list[Entry]] = {}
        for entry in self.batch.view.entries(Filter(here=True)):
            if _ORIGIN in entry.meta:
                found.setdefault((entry.scope, entry.meta[_ORIGIN]), []).append(entry)
        return found

    def _take_tombstone(self, draft: Draft, entry: Entry) -> None:
        """Add a tombstone, which keeps what its entry corrected dead. What is stored here stays."""
        known = self.batch.get(entry.id)
        if known is None:
            self.batch.add_tombstone(entry)
        elif known.status != FORGOTTEN:
            reason = f"was forgotten in the source: `memory-skill forget {known.id}` forgets it here"
            self.skipped.append(Skipped(draft.where, "conflict", reason))


def _first_sentence(error: Exception) -> str:
    """Return the cause of a refusal. The rest tells the author of one entry what to do."""
    return str(error).removeprefix("Refused: ").partition(". ")[0].rstrip(".")
