"""Removing forgotten text from the places that folding does not reach: backups, spool, logs and a branch's
own fragments."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from memory_skill.errors import MemorySkillError, warn
from memory_skill.markdown import legacy
from memory_skill.markdown.document import Document
from memory_skill.markdown.edit import Edit
from memory_skill.markdown.ids import base_id, text_digest
from memory_skill.model import EXPERIENCES, FORGOTTEN, Entry
from memory_skill.store import files, lock, spool
from memory_skill.store.store import Store
from memory_skill.workspace.workspace import Workspace

# A log line may be cut short, so the start of a text stands for it. A shorter text would match anything.
_LOG_PROBE = 40
_SHORTEST_PROBE = 8
_LOG_TRIES = 5  # hooks append without a lock


def scrub(workspace: Workspace, entries: Sequence[Entry]) -> None:
    texts = [entry for entry in entries if entry.text]
    for store in workspace.stores():
        own = [entry for entry in entries if entry.scope == store.scope]
        for path in (*spool.waiting(store), *(path for path, _ in spool.refused(store))):
            with _reporting(path):
                _remove_entries(path, own)
        backups = [path for path in store.folder.glob("MEMORY.md.*bak") if not path.is_symlink()]
        uncommitted = _uncommitted(workspace, store) if own else []
        if backups or uncommitted or lock.leftovers(store):
            with _reporting(store.folder), lock.writing(store, workspace.settings.lock_timeout):
                for path in uncommitted:
                    _remove_entries(path, own)
                for path in backups:
                    file = files.read(path)
                    files.save(file, legacy.without_entries(file.text, entries))
    for log in workspace.state.glob("logs/**/*.jsonl"):
        with _reporting(log):
            _remove_lines(log, texts)


def _uncommitted(workspace: Workspace, store: Store) -> list[Path]:
    """Fragments that no commit holds. Changing any other could conflict with its folding elsewhere."""
    if workspace.repository is None or workspace.folds(store):
        return []
    held = workspace.repository.ask("ls-tree", "--name-only", "-z", "HEAD", f"{store.pending}/").split("\0")
    names = {Path(name).name for name in held}
    return [path for _, path in store.fragments() if path.name not in names]


def _remove_entries(path: Path, entries: Sequence[Entry]) -> None:
    keys = {(base_id(entry.id), entry.meta.get("of") or text_digest(entry.text)) for entry in entries}
    file = files.read(path)
    document = Document(file.text, EXPERIENCES, str(path))
    found = [
        item
        for item, entry, _ in document.readings()
        if entry.status != FORGOTTEN and (base_id(entry.id), text_digest(entry.text)) in keys
    ]
    edit = Edit(document)
    for item in found:
        edit.remove(item)
    if found and len(found) == len(document.items) and not document.has_prose:
        files.remove(path)
    elif found:
        files.save(file, edit.checked_text(lambda text: Document(text, EXPERIENCES, str(path))))


def _remove_lines(log: Path, entries: Sequence[Entry]) -> None:
    starts = [
        entry.text.partition("\n")[0][:_LOG_PROBE] for entry in entries if len(entry.text) >= _SHORTEST_PROBE
    ]
    probes = {json.dumps(start, ensure_ascii=ascii)[1:-1] for start in starts for ascii in (True, False)}
    for tries_left in reversed(range(_LOG_TRIES)):
        file = files.read(log)
        kept = [line for line in file.text.split("\n") if not any(probe in line for probe in probes)]
        try:
            if file.data is not None:
                files.save(file, "\n".join(kept))
            return
        except files.ChangedError:
            if not tries_left:
                raise


@contextlib.contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, MemorySkillError) as error:
        warn(
            f"{path} may still hold the text ({getattr(error, 'strerror', None) or error}). Remove it there."
        )
