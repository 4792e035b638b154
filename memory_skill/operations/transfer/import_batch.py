"""Taking imported entries into a batch, where one that is refused does not stop the rest."""

from functools import cached_property

from memory_skill.arguments import tidy
from memory_skill.errors import RefusedError, SecretError, UsageError
from memory_skill.gate import secrets
from memory_skill.importers.drafts import Draft
from memory_skill.markdown.ids import new_id, short_hash
from memory_skill.model import FORGOTTEN, SUPERSEDED, Entry, Filter
from memory_skill.results.transfer import Skipped
from memory_skill.write.batch import ADDED, Batch
from memory_skill.write.entities import suggest

_ORIGIN = "origin"  # in `meta`: a digest of the path of the note that the entry came from


class ImportBatch:
    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.added: list[Entry] = []
        self.superseded: list[str] = []
        self.skipped: list[Skipped] = []

    def take(self, draft: Draft, parts: list[Entry]) -> None:
        try:
            if draft.entry.status == FORGOTTEN:
                self._take_tombstone(draft, parts[0])
                return
            self._screen(draft, parts)
            if draft.origin:
                self._take_note(draft, parts)
            else:
                self._add(draft, parts)
        except SecretError as error:
            self.skipped.append(Skipped(draft.where, error.code, _first_sentence(error)))
        except (RefusedError, UsageError) as error:
            self.skipped.append(Skipped(draft.where, "invalid", _first_sentence(error)))

    def finish(self) -> "ImportBatch":
        batch = self.batch
        batch.leave_deaths_to_links()  # as if the entries had been written here
        self.superseded = [id for id, old in batch.before.items() if old.live and self._is_newly_dead(id)]
        return self

    def _is_newly_dead(self, id: str) -> bool:
        now = self.batch.get(id)
        return bool(now and not now.live and self.batch.view.get(id))

    def _screen(self, draft: Draft, parts: list[Entry]) -> None:
        """A long text is screened whole, since a cut could pass through a private key."""
        known = self.batch.workspace.known_secrets
        if len(parts) > 1 and (found := secrets.find(draft.entry.text, known)):
            raise SecretError(f"a secret ({found[0].kind}) in the entry's text")

    def _add(self, draft: Draft, entries: list[Entry]) -> None:
        batch = self.batch
        for entry in entries:
            if draft.seed and not batch.get(entry.id):
                entry = entry._replace(entities=(*entry.entities, *suggest(batch.view, entry.text)))
            status, stored = batch.add(entry, stamp=False)
            if status == ADDED:
                self.added.append(stored)
            elif stored.status == FORGOTTEN:
                self.skipped.append(Skipped(draft.where, FORGOTTEN, "was forgotten or promoted here"))
            else:
                self.skipped.append(Skipped(draft.where, "duplicate", f"is already stored as {stored.id}"))
                if stored.live and not entry.live and stored.scope == entry.scope:
                    batch.close(stored, entry.status, entry.reason or "in the source of the import")

    def _take_note(self, draft: Draft, parts: list[Entry]) -> None:
        """A note that was edited since the last import supersedes what it said then."""
        origin = short_hash(draft.origin)
        parts = [part._replace(meta={**part.meta, _ORIGIN: origin}) for part in parts]
        texts = {tidy(part).text for part in parts}
        stale = [old for old in self._notes.get((parts[0].scope, origin), ()) if old.text not in texts]
        if stale:
            first = parts[0]._replace(supersedes=(*parts[0].supersedes, *(old.id for old in stale)))
            parts = [self._renewed(part) for part in (first, *parts[1:])]
        self._add(draft, parts)
        for old in filter(lambda old: old.live, map(self.batch.current, stale)):
            self.batch.close(old, SUPERSEDED, "in the source of the import")

    def _renewed(self, part: Entry) -> Entry:
        """An edit may go back to an earlier wording, whose id is taken by a dead entry."""
        known = self.batch.get(part.id)
        return part._replace(id=new_id(part.text)) if known and known.status == SUPERSEDED else part

    @cached_property
    def _notes(self) -> dict[tuple[str, str], list[Entry]]:
        notes: dict[tuple[str, str], list[Entry]] = {}
        for entry in self.batch.view.entries(Filter(here=True)):
            if _ORIGIN in entry.meta:
                notes.setdefault((entry.scope, entry.meta[_ORIGIN]), []).append(entry)
        return notes

    def _take_tombstone(self, draft: Draft, entry: Entry) -> None:
        """It keeps what the entry corrected dead. But an import never deletes what is stored here."""
        known = self.batch.get(entry.id)
        if known is None:
            self.batch.add_tombstone(entry)
        elif known.status != FORGOTTEN:
            reason = f"was forgotten in the source: `memory-skill forget {known.id}` forgets it here"
            self.skipped.append(Skipped(draft.where, "conflict", reason))


def _first_sentence(error: Exception) -> str:
    """The rest tells the author of one entry what to do, which does not apply here."""
    return str(error).removeprefix("Refused: ").partition(". ")[0].rstrip(".")
