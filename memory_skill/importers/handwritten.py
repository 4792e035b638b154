"""Markdown as people and agents write it: instructions, rules, decision records, lessons, daily notes."""

import re
from collections import Counter

from memory_skill.importers import bullets, kinds, outline, records, titles
from memory_skill.importers.bullets import Body
from memory_skill.importers.dating import date_in, date_in_name, leading_date, stated_date, without_date
from memory_skill.importers.drafts import Draft
from memory_skill.importers.fields import Fields, split_fields
from memory_skill.importers.files import SourceFile
from memory_skill.importers.labels import DATE, DECISION, STATUS, SUMMARY, facet, label, plain, warns
from memory_skill.importers.passages import Passage
from memory_skill.importers.units import Unit, units, whole
from memory_skill.importers.values import as_tag
from memory_skill.model import CHECKPOINT, EXPERIENCES, LIVE, TITLE, WHEN, Entry
from memory_skill.results.transfer import Skipped

# A file that its tool reads whole is one entry up to this size, which a prompt's hook can still bring.
WHOLE_CHARS = 4_000

# What the templates of memory banks and logs say about the file itself.
_PREAMBLE = re.compile(
    r"(?im)^[^\w\n]{0,8}(?:this (?:file|document|log) "
    r"(?:records|tracks|documents|provides|contains|captures)\b.*"
    r"|.* - log of updates made\b.*|it is (?:optional, but recommended|intended to be updated).*"
    r"|(?:\*\*)?(?:categories|areas|statuses)\W+\w+(?: \| [\w-]+)+"
    r"|(?:last )?updated\W+\d[\d\W]*|corrections, insights, and knowledge gaps captured.*)$"
)
_OWN_FIELDS = {"description", "globs", "paths", "applyto", "alwaysapply", DATE, STATUS, TITLE}
_FOCUS = re.compile(r"(?i)\W*current (?:work )?focus")


def drafts_in(file: SourceFile, skipped: list[Skipped], body: Body | None = None) -> list[Draft]:
    """Return a draft for each unit of meaning in a file. `body` is given if some of it has been read."""
    fields, _ = split_fields(file.text)
    body = body or bullets.body_of(file.name, file.text, skipped)
    root = outline.outline(body.lines, body.blocks)
    top = outline.document(root)
    found = [each for each in body.passages if not _is_preamble(each, top, file, skipped)]
    has_decided = DECISION in top.facets and (top.is_record or STATUS in fields)
    is_decision = has_decided or kinds.is_decision_record(file.path)
    is_one = is_decision or top.is_record or (_says_it_is_dead(top) and not date_in_name(file.path))
    if any(child.dated_items for child in top.children if child.facet == DECISION):  # a log's first record
        is_one = is_one and (kinds.has_a_subject(file.path) or kinds.is_decision_record(file.path))
    parts = [] if is_one else units(root, found, kinds.style_of(file.path))
    is_short = len(file.text) <= WHOLE_CHARS and kinds.is_read_whole(file.path, fields)
    if found and (not parts or (is_short and not _holds_several(parts))):
        return _of_whole_file(file, fields, whole(root), is_decision, skipped)

    taken = {line for part in parts if isinstance(part, Unit) for span in part.lines for line in span}
    skipped += [skip for skip in body.markup if int(skip.where.rpartition(":")[2]) not in taken]
    if fields.keys() - _OWN_FIELDS:
        skipped.append(Skipped(f"{file.name}:1", "markup", "frontmatter that describes the file"))
    if not parts:
        skipped.append(Skipped(file.name, "empty", "holds no memory"))
    loose = "\n".join(each.text for each in body.passages if each.line not in taken)
    date = date_in(str(fields.get(DATE, ""))) or stated_date(loose) or date_in(top.title) or file.date
    subject = (top.title or _text(fields, "description")) if kinds.has_a_subject(file.path) else ""
    drafts = [
        draft._replace(entry=_in_file(draft.entry, file, fields))
        for part in parts
        for draft in _of_part(_under(without_date(subject), part), file, date, skipped)
    ]
    if file.path.stem.lower() == "activecontext":
        _mark_checkpoint(drafts)
    origins = Counter(draft.origin for draft in drafts)
    return [draft if origins[draft.origin] == 1 else draft._replace(origin="") for draft in drafts]


def holds_several(file: SourceFile) -> bool:
    """Return whether a file is a log of records or dated items, rather than one text."""
    body = bullets.body_of(file.name, file.text, [])
    root = outline.outline(body.lines, body.blocks)
    return not outline.document(root).is_record and _holds_several(
        units(root, body.passages, kinds.style_of(file.path))
    )


def _says_it_is_dead(top: outline.Section) -> bool:
    """Return whether a status at the head of the file ends all of it, as "Status: rejected" does."""
    said = (value for name, value in map(label, top.openings) if facet(name) == STATUS)
    return top.facets.count(STATUS) == 1 and records.status_of(next(said, ""))[0] != LIVE


def _is_preamble(passage: Passage, top: outline.Section, file: SourceFile, skipped: list[Skipped]) -> bool:
    is_first = not top.children or passage.line <= top.children[0].heading.start
    if is_first and not passage.is_item and not _PREAMBLE.sub("", passage.text.replace("\xa0", " ")).strip():
        skipped.append(Skipped(f"{file.name}:{passage.line}", "markup", "describes the file"))
        return True
    return False


def _holds_several(parts: list[Unit | Passage]) -> bool:
    dated = (part for part in parts if isinstance(part, Passage) and leading_date(part.text)[0])
    return sum(isinstance(part, Unit) and records.is_a_record(part) for part in parts) + len(list(dated)) > 1


def _under(subject: str, part: Unit | Passage) -> Unit | Passage:
    """Put a part under the subject of its file, which "Config: port 6380" does not name."""
    has_it = subject.lower() in " ".join(map(plain, part.headings)).lower()
    is_titled = isinstance(part, Unit) and part.heading
    return part if has_it or is_titled else part._replace(headings=(subject, *part.headings))


def _of_whole_file(
    file: SourceFile, fields: Fields, unit: Unit, is_decision: bool, skipped: list[Skipped]
) -> list[Draft]:
    given = {name: _text(fields, name) for name in (STATUS, DATE) if fields.get(name)}
    if is_decision and records.status_of(file.path.parent.name)[0] != LIVE:  # as in `adr/rejected/`
        given.setdefault(STATUS, file.path.parent.name)
    if records.is_template(unit, "\n".join(given.values())):
        skipped.append(Skipped(file.name, "markup", "is a template"))
        return []
    description = _text(fields, "description") or _text(fields, SUMMARY)
    name = re.sub(r"[-_]+", " ", without_date(file.path.stem)).strip()
    is_telling = re.search(r"[^\W\d]{3}", re.sub(r"(?i)^adr", "", name))  # "0004" and "adr 7" say nothing
    name = name if is_telling and (is_decision or kinds.has_a_subject(file.path)) else ""
    unit = unit._replace(heading=unit.heading or _text(fields, TITLE) or description or name)
    if description not in unit.heading + unit.body:
        unit = unit._replace(body=f"{description}\n\n{unit.body}")
    entry = records.entry_of(unit, given, is_decision=is_decision)
    title = {TITLE: description} if description and not is_decision else {}
    others = dict(
        as_tag(key, value) for key in fields if key not in _OWN_FIELDS and (value := _text(fields, key))
    )
    date = entry.date or date_in(_text(fields, "created")) or stated_date(unit.body) or file.date
    entry = entry._replace(date=date, topic=file.path.stem, tags={**others, **entry.tags, **title})
    entry = _in_file(entry, file, fields)
    return [Draft(entry, file.name, bullets.seed_of(entry.text), origin=str(file.path.resolve()))]


def _of_part(part: Unit | Passage, file: SourceFile, date: str, skipped: list[Skipped]) -> list[Draft]:
    if isinstance(part, Passage):
        drafts, (day, rest) = bullets.drafts_of(part, file.name, date), leading_date(part.text)
        if DECISION in file.path.stem.lower() and (said := records.status_above(part.headings[:-1])):
            status, reason = records.status_of(said)  # the last heading names a decision of one passage
            return [each._replace(entry=each.entry._replace(status=status, reason=reason)) for each in drafts]
        title = plain(rest.partition("\n")[0])
        if day and 0 < len(title) <= records.TITLE_CHARS and not (part.lead or warns(part.headings)):
            entry = drafts[0].entry  # its timestamp would fill its line in the contents list
            return [drafts[0]._replace(entry=entry._replace(tags={**entry.tags, TITLE: title}))]
        return drafts
    where = f"{file.name}:{part.lines[0].start}"
    if records.is_template(part, ""):
        skipped.append(Skipped(where, "markup", "is a template"))
        return []
    style, is_decision = kinds.style_of(file.path), DECISION in file.path.stem.lower() and bool(part.heading)
    entry = records.entry_of(part, {}, is_decision=is_decision, is_daily=style.is_dated)
    entry = entry._replace(
        date=entry.date or date,
        context=entry.context or bullets.context_of(part.headings),
        topic=part.headings[-1] if part.headings else None,
    )
    name = " > ".join([*part.headings, entry.tags.get("logged-as") or entry.title or part.heading])
    is_named = entry.title or style.by_section
    origin = f"{file.path.resolve()}#{name}" if is_named else ""
    if telling := titles.telling(entry):
        entry = entry._replace(tags={**entry.tags, TITLE: telling})
    return [Draft(entry, where, bullets.seed_of(entry.text), origin=origin, lines=part.lines)]


def _mark_checkpoint(drafts: list[Draft]) -> None:
    """Make the latest entry under a memory bank's "Current Focus" say where the work stands."""
    focus = [
        n for n, draft in enumerate(drafts) if _FOCUS.match(draft.entry.topic or "") and not draft.entry.kind
    ]
    if focus:
        n = max(focus, key=lambda n: (drafts[n].entry.date, n))
        drafts[n] = drafts[n]._replace(entry=drafts[n].entry._replace(section=EXPERIENCES, kind=CHECKPOINT))


def _in_file(entry: Entry, file: SourceFile, fields: Fields) -> Entry:
    """Add what the file says of all its entries."""
    style, description = kinds.style_of(file.path), _text(fields, "description")
    is_logged = entry.section == EXPERIENCES and not entry.kind and DECISION in file.path.stem.lower()
    cue = {WHEN: description.replace(";", ",")} if description and description != entry.title else {}
    status, reason = records.status_of(_text(fields, STATUS))
    # Related files are often named loosely, and citing one that is not there would mark the entry stale.
    cited = [name for name in entry.files if any((each / name).exists() for each in file.path.parents[:3])]
    loose = {"related-files": ", ".join(entry.files)} if len(cited) < len(entry.files) else {}
    return entry._replace(
        status=status if entry.live else entry.status,
        reason=entry.reason or reason,
        section=EXPERIENCES if style.is_dated else entry.section,
        context=DECISION if is_logged else entry.context,
        files=(*kinds.globs_of(fields), *cited),
        tags={**entry.tags, **cue, **loose},
        meta={"imported": file.name},
    )


def _text(fields: Fields, key: str) -> str:
    value = fields.get(key, "")
    return " ".join((value if isinstance(value, str) else ", ".join(value)).split())
