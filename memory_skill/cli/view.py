"""The `view` command."""

import sys
from pathlib import Path
from typing import Annotated

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, flag, option
from memory_skill.errors import UsageError
from memory_skill.model import Scope
from memory_skill.output.lines import plural


def view(
    out: Annotated[
        str | None, option("--out", "FILE", "Write it here, or with - to standard output.")
    ] = None,
    no_open: Annotated[bool, flag("--no-open", "Do not open it in the browser.")] = False,
    scope: Annotated[
        Scope, option("--scope", "SCOPE", "both (the default), user, or project: what a teammate sees.")
    ] = "both",
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """See what your agent believes, and why, on one offline page.

    Example: memory-skill view --scope project --out memory.html
    """
    if out == "-" and as_json:
        raise UsageError("With --out - the page is the output. Leave out --json, or name a file.")
    page = console.open_memory(path).view(sys.stdout if out == "-" else out, scope=scope)
    if out == "-":
        return console.emit(False, page, [])  # for its warnings
    console.emit(as_json, page, [f"Wrote {plural(page.entries, 'entry', 'entries')} to {page.file}"])
    if console.at_terminal() and not (no_open or as_json):
        import webbrowser

        webbrowser.open(Path(page.file).as_uri())
    return None
