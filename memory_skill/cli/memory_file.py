"""agentic-memory's `--file MEMORY.md`, which names a store by one of its files."""

from pathlib import Path
from typing import Any

from memory_skill.errors import UsageError
from memory_skill.model import PROJECT, USER


def without_file(arguments: list[str], command: Any) -> list[str]:
    """Turn `--file` into the `--path` and `--scope` that mean the same, unless the command has its own.

    `arguments` start with the command's name, and `command` is the application.
    """
    named = getattr(command, "commands", {}).get(arguments[0]) if arguments else None
    options = {option for parameter in getattr(named, "params", ()) for option in parameter.opts}
    end = arguments.index("--") if "--" in arguments else len(arguments)
    rest, file = _take(arguments[:end], "--file")
    if file is None or "--file" in options or "--path" not in options:
        return arguments
    folder, scope = _store_of(Path(file).expanduser())
    added = ["--path", str(folder)] if scope == PROJECT else []
    if "--scope" in options:
        rest, added = _take(rest, "--scope")[0], [*added, "--scope", scope]
    return [*rest, *added, *arguments[end:]]


def _take(arguments: list[str], option: str) -> tuple[list[str], str | None]:
    """Return the arguments without an option, and its value."""
    for place, argument in enumerate(arguments):
        if argument.startswith(f"{option}="):
            return [*arguments[:place], *arguments[place + 1 :]], argument.partition("=")[2]
        if argument == option and place + 1 < len(arguments):
            return [*arguments[:place], *arguments[place + 2 :]], arguments[place + 1]
    return arguments, None


def _store_of(file: Path) -> tuple[Path, str]:
    """Return the folder to work in and the scope, for a master or a section file."""
    from memory_skill.memory import Memory
    from memory_skill.store.store import SECTION_FILES

    real = file.resolve()
    if not real.parent.is_dir():
        raise UsageError(f"{file} does not exist. Give --file a MEMORY.md.")
    for store in Memory(real.parent).roots().roots:
        own = [Path(store.master or ""), *(Path(store.folder, name) for name in SECTION_FILES)]
        if store.scope in (USER, PROJECT) and real in own:
            return real.parent, store.scope
    raise UsageError(
        f"{file} is not the MEMORY.md or a section file of your memory or of a project's. "
        f"To bring in what it holds, run `memory-skill import {file}`."
    )
