"""Export: every entry as a line of JSON, which `import` reads back."""

import json
from pathlib import Path

from memory_skill.errors import StoreError, UsageError
from memory_skill.importers.exported import to_record
from memory_skill.index.view import View
from memory_skill.model import CONTEXTS, FORGOTTEN, SECTIONS, Filter
from memory_skill.output.data import to_data
from memory_skill.output.safe import safe_data
from memory_skill.workspace.workspace import Workspace

_EVERYTHING = Filter((*SECTIONS, CONTEXTS, FORGOTTEN), dead=True)


def export(workspace: Workspace, scope: str, out: Path | None) -> list[str]:
    """Oldest first, with any secret that was typed in by hand masked.

    Each store is read alone, so that a personal correction does not leave a shared entry dead.
    """
    views = [View([workspace.index(store)]) for store in workspace.stores(scope)]
    entries = (entry for view in views for entry in reversed(view.entries(_EVERYTHING)))
    records = safe_data([to_data(to_record(entry)) for entry in entries], workspace.known_secrets)
    lines = [_line(record) for record in records]
    if out:
        _save(out, lines)
    return lines


def _save(out: Path, lines: list[str]) -> None:
    if out.suffix.lower() == ".md":
        raise UsageError(f"An export is JSON Lines, and {out} could be a memory file. Use a .jsonl name.")
    try:
        out.touch(0o600)  # it holds personal memory
        out.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
    except OSError as error:
        raise StoreError(f"Cannot write {out}: {error.strerror}. Name another file.") from None


def _line(record: object) -> str:
    """Readable in any script, but escaped where a terminal or a line reader would act on a character."""
    line = json.dumps(record, ensure_ascii=False)
    return line if line.isprintable() else json.dumps(record)
