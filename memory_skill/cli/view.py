"""The `view` command."""

from pathlib import Path
from typing import Annotated

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, Scope, flag, option
from memory_skill.output.lines import plural


def view(
    out: Annotated[
        Path | None, option("--out", "FILE", "Where to write it (default: the cache folder).")
    ] = None,
    no_open: Annotated[bool, flag("--no-open", "Do not open it in the browser.")] = False,
    scope: Scope = "both",
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """See what your agent believes, and why, on one offline page.

    Example: memory-skill view --scope project --out memory.html
    """
    page = console.open_memory(path).view(out, scope=scope)
    console.emit(as_json, page, [f"Wrote {plural(page.entries, 'entry', 'entries')} to {page.file}"])
    if console.at_terminal() and not (no_open or as_json):
        import webbrowser

        webbrowser.open(Path(page.file).as_uri())
