"""Extractive summaries. They are ours to rewrite; one that a person or an agent wrote never is."""

from collections.abc import Iterator, Sequence

from memory_skill.errors import RefusedError, warn
from memory_skill.index import lookups
from memory_skill.index.quotes import QUOTED, is_extractive
from memory_skill.index.view import View
from memory_skill.markdown.ids import stable_id, text_digest
from memory_skill.model import ENTITY_SUMMARIES, FORGOTTEN, PROJECT, RETIRED, USER, Entry, Filter
from memory_skill.output.lines import plural
from memory_skill.write import quoting
from memory_skill.write.batch import ADDED, Batch
from memory_skill.write.subjects import by_subject, is_lesson, subject

ENOUGH_ENTRIES = 3  # fewer are as quick to read as their summary
_TAG, _EXTRACTIVE = "summary", "extractive"

Done = tuple[str, Entry, str]  # status, summary, reason


def refresh(batch: Batch, scope: str, entries: Sequence[Entry]) -> Iterator[Done]:
    """Bring a scope's summaries in line with `entries`, which are its live ones in this project."""
    view, identity = batch.view, batch.workspace.identity
    blank = Entry("", ENTITY_SUMMARIES, scope=scope)
    if scope == USER and identity:
        blank = blank._replace(project=identity.name, project_keys=identity.recorded)
    lessons = by_subject(view, filter(is_lesson, entries))
    summaries = by_subject(view, (e for e in entries if e.section == ENTITY_SUMMARIES), first_only=True)
    for name in sorted(lessons.keys() | summaries.keys()):
        about, existing = lessons.get(name, []), summaries.get(name, [])
        ours = [old for old in existing if is_extractive(old) and old.is_global == blank.is_global]
        sources = quoting.choose(about, batch.workspace.today)
        if not all(map(is_extractive, existing)):
            yield from _retire(batch, ours, "a written summary has taken its place")
        elif len(about) < ENOUGH_ENTRIES or not sources:
            yield from _retire(batch, ours, "too few entries are left")
        else:
            spelling = min(entity for e in about for entity in e.entities if subject(view, entity) == name)
            draft = blank._replace(entities=(spelling,), pinned=any(old.pinned for old in ours))
            if new := _write(batch, _quoting(batch, draft, sources), ours):
                yield "refreshed" if ours else ADDED, new, plural(len(about), "entry", "entries")


def follow_deaths(batch: Batch) -> list[Entry]:
    """Take what the batch ends out of the summaries that quote it. Returns those that were forgotten for it.

    A forgotten text goes from dead summaries too, since they are in the archive.
    """
    if _folds_merged_work(batch):
        erase_forgotten(batch, PROJECT)
    ended = _ended(batch)
    if not ended:
        return []
    erased = {id for id in ended if id in batch.lines and batch.lines[id].status == FORGOTTEN}
    forgotten = []
    for summary in batch.view.entries(Filter((ENTITY_SUMMARIES,), dead=bool(erased))):
        if not summary.quotes_others or (now := batch.current(summary)).status == FORGOTTEN:
            continue
        gone = [
            batch.before[id] for id in summary.derived_from if id in erased and ended[id] == summary.scope
        ]
        edited = not is_extractive(summary)
        if gone and (not edited or _without(batch, summary, gone) != summary.text):
            batch.forget(summary)
            forgotten.append(summary)
        elif edited or summary.scope not in map(ended.get, summary.derived_from):
            continue
        if now.live:
            _shorten(
                batch, now._replace(text=_without(batch, now, gone)) if edited else now, forgotten=bool(gone)
            )
    return forgotten


def erase_forgotten(batch: Batch, scope: str) -> None:
    """A git merge can bring a summary together with the tombstone of an entry that it quotes."""
    index = batch.workspace.index(batch.workspace.store(scope))
    gone = lookups.forgotten_ids(index)
    stored = View([index]).entries(Filter((ENTITY_SUMMARIES,), dead=True)) if gone else []
    for summary in map(batch.current, stored):
        if not gone.isdisjoint(summary.derived_from) and is_extractive(summary):
            batch.forget(summary)
            if summary.live:
                _shorten(batch, summary, forgotten=True)


def _folds_merged_work(batch: Batch) -> bool:
    """Whether this write will fold fragments that branches have left in the project."""
    project = batch.workspace.project
    writes = any(line.scope == PROJECT for line in batch.lines.values())
    return bool(writes and project and project.fragments() and batch.workspace.folds(project))


def _ended(batch: Batch) -> dict[str, str]:
    """The scope of each entry that the batch ends, by id. A personal correction ends nothing shared."""
    replaced = {(id, line.scope) for line in batch.lines.values() for id in line.supersedes}
    return {
        id: entry.scope
        for id, entry in batch.before.items()
        if entry.section != ENTITY_SUMMARIES
        and ((id, entry.scope) in replaced or (id in batch.lines and not batch.lines[id].live))
    }


def _shorten(batch: Batch, summary: Entry, *, forgotten: bool) -> None:
    """Put the rest of a summary in its place. The next reflect fills it up again."""
    sources = [source for id in summary.derived_from if (source := batch.get(id))]
    draft = summary._replace(rev=1, supersedes=())
    if is_extractive(summary):
        draft = _quoting(batch, draft, [source for source in sources if source.live])
    else:  # it goes on quoting dead entries, and a later forget has to find them
        draft = draft._replace(derived_from=tuple(s.id for s in sources if s.status != FORGOTTEN))
    old = [] if forgotten else [summary]
    if draft.text:
        _write(batch, draft, old)
    else:
        _retire(batch, old, "none of its entries is left")


def _without(batch: Batch, summary: Entry, erased: list[Entry]) -> str:
    text = summary.text
    for entry in erased:
        for quote in (form(entry, batch.workspace.known_secrets) for form in (quoting.quote, quoting.words)):
            text = text.replace(f"{quote} ", "").replace(quote, "")
    return text.strip()


def _quoting(batch: Batch, draft: Entry, sources: list[Entry]) -> Entry:
    text = quoting.paragraph(sources, batch.workspace.known_secrets)
    return draft._replace(
        text=text,
        date=batch.workspace.today,
        derived_from=tuple(source.id for source in sources),
        tags={**draft.tags, _TAG: _EXTRACTIVE},
        meta={QUOTED: text_digest(text)},
    )


def _write(batch: Batch, draft: Entry, old: list[Entry]) -> Entry | None:
    """Two clones that write the same summary give it the same id, so that a merge leaves one."""
    if [(each.text, each.derived_from) for each in old] == [(draft.text, draft.derived_from)]:
        return None
    replaced = tuple(sorted(each.id for each in old))
    id = stable_id(
        " ".join((draft.scope, *draft.project_keys, *draft.entities, *draft.derived_from, *replaced)),
        draft.text,
    )
    while batch.get(id):
        id = stable_id(id, draft.text)
    try:
        added = batch.add(draft._replace(id=id, supersedes=replaced), stamp=False)
    except RefusedError as error:
        warn(f"One summary was not written. {error}")
        return None
    return added.entry if added.status == ADDED else None


def _retire(batch: Batch, summaries: list[Entry], reason: str) -> list[Done]:
    return [(RETIRED, batch.close(summary, RETIRED, reason), reason) for summary in summaries]
