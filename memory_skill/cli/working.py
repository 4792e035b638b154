"""The commands that record working state. Each is a thin form of `remember`."""

from pathlib import Path
from typing import Annotated, Any

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Id, Json, argument, flag, joined, option
from memory_skill.cli.remember import saved_lines
from memory_skill.output.lines import entry_line

Names = list[str] | None
Text = Annotated[str, argument("TEXT", "The text, or - to read it from standard input.")]
Agent = Annotated[str | None, option("--agent", "NAME", "The agent that records it, if not detected.")]
Scope = Annotated[
    str | None,
    option("--scope", "SCOPE", "user, or project. The default is project only where `shared` is set."),
]
Files = Annotated[Names, option("--files", "A,B", "The paths that it is about.")]
Supersedes = Annotated[Names, option("--supersedes", "ID,ID", "The entries that this one replaces.")]
Pin = Annotated[bool, flag("--pin", "Always show it in the brief and the master.")]
Note = Annotated[str | None, argument("[NOTE]", "How it ended, if that is worth remembering.")]


def decision(
    text: Text,
    supersedes: Supersedes = None,
    pin: Pin = False,
    files: Files = None,
    agent: Agent = None,
    scope: Scope = None,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Record a choice, and why it was made.

    Example: memory-skill decision "Store money in cents, since floats lost a cent in totals."
    """
    fields = {"supersedes": joined(supersedes), "pin": pin or None, "files": joined(files)}
    track("decision", text, path, as_json, agent=agent, scope=scope, **fields)


def todo(
    text: Text,
    supersedes: Supersedes = None,
    files: Files = None,
    agent: Agent = None,
    scope: Scope = None,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Record work that is still to do.

    Example: memory-skill todo "Add the CSV export to the orders page."
    """
    fields = {"supersedes": joined(supersedes), "files": joined(files)}
    track("todo", text, path, as_json, agent=agent, scope=scope, **fields)


def risk(
    text: Text,
    severity: Annotated[
        str | None, option("--severity", "LEVEL", "low, medium (the default), high or critical.")
    ] = None,
    supersedes: Supersedes = None,
    files: Files = None,
    agent: Agent = None,
    scope: Scope = None,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Record something that may go wrong.

    Example: memory-skill risk "The orders migration has no rollback." --severity high
    """
    fields = {"supersedes": joined(supersedes), "files": joined(files)}
    track("risk", text, path, as_json, severity=severity, agent=agent, scope=scope, **fields)


def fact(
    text: Text,
    status: Annotated[
        str | None, option("--status", "STATUS", "confirmed (the default), probable or needs_validation.")
    ] = None,
    source: Annotated[Names, option("--source", "WHERE", "The file, command or page that shows it.")] = None,
    confidence: Annotated[
        str | None, option("--confidence", "X", "From 0 to 1, in place of the status's own.")
    ] = None,
    supersedes: Supersedes = None,
    pin: Pin = False,
    files: Files = None,
    agent: Agent = None,
    scope: Scope = None,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Record a fact, with how sure it is and where it comes from.

    Example: memory-skill fact "CI runs Python 3.12." --status confirmed --source .ci/run
    """
    fields = {"supersedes": joined(supersedes), "pin": pin or None, "files": joined(files)}
    origin = {"status": status, "evidence": joined(source), "confidence": confidence}
    track("fact", text, path, as_json, agent=agent, scope=scope, **fields, **origin)


def checkpoint(
    text: Text, agent: Agent = None, scope: Scope = None, path: Folder = None, as_json: Json = False
) -> None:
    """Record where the work stands and what comes next. It replaces this session's last one.

    It ends when its branch is merged or gone, or with `memory-skill todo-done ID`.

    Example: memory-skill checkpoint "The export works. Next: stream it for large orders."
    """
    track("checkpoint", text, path, as_json, agent=agent, scope=scope)


def todo_done(
    id: Id, note: Note = None, agent: Agent = None, path: Folder = None, as_json: Json = False
) -> None:
    """Close a todo or a checkpoint. It leaves the brief, and stays in the history.

    Example: memory-skill todo-done kq7w
    """
    _resolve("todo", id, note, agent, path, as_json)


def risk_resolve(
    id: Id, note: Note = None, agent: Agent = None, path: Folder = None, as_json: Json = False
) -> None:
    """Close a risk. It leaves the brief, and stays in the history.

    Example: memory-skill risk-resolve kq7w "The migration now has a tested rollback."
    """
    _resolve("risk", id, note, agent, path, as_json)


def track(kind: str, text: str, path: Path | None, as_json: bool, **fields: Any) -> None:
    saved = console.open_memory(path).track(kind, console.read_text(text), **fields)
    console.emit(as_json, saved, saved_lines(saved))


def _resolve(
    kind: str, id: str, note: str | None, agent: str | None, path: Path | None, as_json: bool
) -> None:
    done = console.open_memory(path).resolve(id, note and console.read_text(note), kind=kind, agent=agent)
    console.emit(as_json, done, [f"{done.status}: {entry_line(done.entry)}"])
