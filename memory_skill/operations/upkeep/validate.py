"""Validate: what in the files needs a person's eye. It reads the Markdown itself, not the index."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from memory_skill.errors import MemorySkillError
from memory_skill.gate import limits, secrets
from memory_skill.markdown.document import Document
from memory_skill.markdown.ids import base_id
from memory_skill.markdown.merge import merge
from memory_skill.model import FORGOTTEN, KINDS, OUTCOMES, Entry, Problem
from memory_skill.store.copies import conflict_copies
from memory_skill.store.store import Store, is_fragment
from memory_skill.workspace.workspace import Workspace

CONFLICT_COPY = "conflict-copy"


class _Line(NamedTuple):
    entry: Entry
    has_id: bool
    in_fragment: bool
    file: str
    number: int


def validate(workspace: Workspace, scope: str) -> list[Problem]:
    problems = [
        p for store in workspace.stores(scope) for p in _store_problems(store, workspace.known_secrets)
    ]
    return sorted(problems, key=lambda problem: (problem.file, problem.line or 0))


def _store_problems(store: Store, known: Collection[str]) -> Iterator[Problem]:
    lines: dict[str, list[_Line]] = {}
    for name, path in store.sources():
        try:
            _, document = store.load(name)
        except MemorySkillError as error:
            yield Problem(error.code, str(error), str(path))
            continue
        yield from document.problems
        owners: dict[int, str | None] = {}
        for item in (item for item in document.items if not item.ancestor):
            entry, has_id, _, notes = item.read()
            id = entry.id if entry else None
            owners |= dict.fromkeys(range(item.start, item.end), id)
            for note in [*notes, *(_oddities(entry) if entry else ["this bullet has no text"])]:
                yield Problem("malformed", note, document.name, item.start + 1, id)
            if entry:
                line = _Line(entry, has_id, is_fragment(name), document.name, item.start + 1)
                lines.setdefault(base_id(entry.id), []).append(line)
        yield from _secrets(document, owners, known)
    yield from store.skipped.values()
    for name, path in conflict_copies(store):
        message = (
            f"is a sync tool's copy of {store.path(name).name}, and is not read; `doctor --fix` merges it"
        )
        yield Problem(CONFLICT_COPY, message, str(path))
    for group in lines.values():
        yield from _shared_ids(group)


def _oddities(entry: Entry) -> Iterator[str]:
    if entry.outcome and entry.outcome not in OUTCOMES:
        yield f"the outcome must be one of {', '.join(OUTCOMES)}"
    if entry.kind and entry.kind not in KINDS:
        yield f"the kind must be one of {', '.join(KINDS)}"
    if len(entry.text) > limits.ENTRY_CHARACTERS:
        yield f"the text is past the limit of {limits.ENTRY_CHARACTERS:,} characters; split it"


def _secrets(document: Document, owners: dict[int, str | None], known: Collection[str]) -> Iterator[Problem]:
    """Find secrets in the whole file, since its prose and comments are committed with the entries."""
    text = "\n".join(document.lines)
    number = position = 0
    for finding in secrets.find(text, known):
        number += text.count("\n", position, finding.start)
        position = finding.start
        id = owners.get(number)
        step = f"run `memory-skill forget {id}`" if id else "delete it"
        yield Problem(
            "secret",
            f"holds a secret ({finding.kind}); {step}, and replace the secret",
            document.name,
            number + 1,
            id,
        )


def _shared_ids(group: list[_Line]) -> Iterator[Problem]:
    """Report hidden lines, and one id on two texts. A line that a merge only doubled reads as one."""
    for entry, places in merge([line.entry for line in group], [line.file for line in group]):
        lines = [group[place] for place in places]
        if entry.status == FORGOTTEN and not lines[0].in_fragment:
            for line in (line for line in lines if line.entry.status != FORGOTTEN):
                step = "`memory-skill curate` removes it" if line.has_id else "reword it or delete it"
                yield Problem(
                    "hidden", f"was forgotten, so it is hidden; {step}", line.file, line.number, entry.id
                )
        elif entry.status != FORGOTTEN and not any(line.entry.id == entry.id for line in lines):
            message = f"shares its id with another text, so it is known as {entry.id}; delete its comment"
            yield Problem("duplicate-id", message, lines[0].file, lines[0].number, entry.id)
