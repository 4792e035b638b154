"""What the first release made of a Markdown file, so that an import or a root knows those entries.

It took each file of a folder of notes whole, and cut any other file into single passages. Which of the
two it did depended on the path that was named, so both are worked out.
"""

from collections import defaultdict

from memory_skill.importers import bullets, notes
from memory_skill.importers.drafts import Draft
from memory_skill.importers.files import SourceFile, plain_newlines
from memory_skill.importers.labels import STATUS, facet_of
from memory_skill.results.transfer import Skipped
from memory_skill.text import decode


def with_earlier(drafts: list[Draft], files: list[SourceFile]) -> list[Draft]:
    """Give each draft those that the first release made of its lines."""
    then = _as_read_then(files)
    misread = {old.name for old, file in zip(then, files, strict=True) if _is_misread(old, file)}
    whole = {draft.where: draft for draft in notes.drafts_in(then, []) if not draft.lines}
    passages = {file.name: _passages(file) for file in then}
    by_line: dict[tuple[str, int], list[Draft]] = defaultdict(list)
    for name, found in passages.items():
        for draft in found:
            for line in draft.lines[0]:
                by_line[name, line].append(draft)

    def earlier(draft: Draft) -> tuple[Draft, ...]:
        lines = (line for span in draft.lines for line in span)
        found = (
            [old for line in lines for old in by_line[draft.file, line]]
            if draft.lines
            else passages[draft.file]
        )
        distinct = {old.seed: old for old in found}
        if draft.seed in distinct:
            distinct = {}
        elif len(distinct) > 1:  # "Status: Accepted" was one entry for all records, and tells of none
            distinct = {seed: old for seed, old in distinct.items() if facet_of(old.entry.text) != STATUS}
        note = whole.get(draft.file)
        return (*([note] if note and note.seed != draft.seed else []), *distinct.values())

    return [draft._replace(earlier=earlier(draft), mends=draft.file in misread) for draft in drafts]


def cuts(files: list[SourceFile]) -> list[tuple[str, list[Draft]]]:
    """Return each file's name with each list of drafts that the first release may have made of it."""
    then, skipped = _as_read_then(files), list[Skipped]()
    whole = [(draft.file, [draft]) for draft in notes.drafts_in(then, skipped) if not draft.lines]
    pointers = {skip.where for skip in skipped if skip.code == "repeat"}
    return whole + [(file.name, [d for d in _passages(file) if d.where not in pointers]) for file in then]


def _as_read_then(files: list[SourceFile]) -> list[SourceFile]:
    return [file._replace(text=plain_newlines(decode(file.path.read_bytes()))) for file in files]


def _passages(file: SourceFile) -> list[Draft]:
    found = bullets.body_of(file.name, file.text, []).passages
    return [draft for passage in found for draft in bullets.drafts_of(passage, file.name, file.date)]


def _is_misread(then: SourceFile, now: SourceFile) -> bool:
    """Return whether the first release took the file's letters for others, as it did all but Western ones."""
    return any(letter not in then.text for letter in set(now.text) if letter.isalpha() and letter > "\u036f")
