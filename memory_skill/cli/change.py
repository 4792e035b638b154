"""The commands that change one entry: `pin`, `retract`, `forget` and `promote`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from memory_skill.cli import console
from memory_skill.cli.chats import offer_to_drop
from memory_skill.cli.options import Folder, Id, Json, Scope, argument, flag, option
from memory_skill.errors import UsageError
from memory_skill.model import FORGOTTEN, PROMOTED_TO
from memory_skill.output.lines import entry_line, plural

if TYPE_CHECKING:
    from memory_skill.results.entries import Forgotten


def pin(
    id: Id,
    off: Annotated[bool, flag("--off", "Unpin it.")] = False,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Make an entry a standing rule, which every session starts with.

    Example: memory-skill pin kq7w
    """
    done = console.open_memory(path).pin(id, not off)
    console.emit(as_json, done, [f"{done.status}: {entry_line(done.entry)}"])


def retract(
    id: Id,
    reason: Annotated[str, option("--reason", "TEXT", "Why it was wrong.")],
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Mark an entry as wrong. It leaves recall, and stays in the history.

    Example: memory-skill retract kq7w --reason "The real cause was DNS."
    """
    done = console.open_memory(path).retract(id, reason)
    console.emit(as_json, done, [f"{done.status}: {entry_line(done.entry)}"])


def promote(
    id: Id,
    keep: Annotated[bool, flag("--keep", "Copy it, and keep your own.")] = False,
    force: Annotated[bool, flag("--force", "Share it even though it looks personal.")] = False,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Move one of your entries into the project, for everyone who clones it.

    Example: memory-skill promote kq7w
    """
    done = console.open_memory(path).promote(id, keep=keep, force=force)
    step = (
        "The project has it already."
        if done.status == "duplicate"
        else "Commit the memory files to share it."
    )
    console.emit(as_json, done, [f"{done.status}: {entry_line(done.entry)}", step])


def forget(
    ids: Annotated[list[str] | None, argument("[ID]...", "The entries to forget.")] = None,
    match: Annotated[str | None, option("--match", "TEXT", "The entries that hold all these words.")] = None,
    yes: Annotated[bool, flag("--yes -y", "Do not ask.")] = False,
    now: Annotated[
        bool, flag("--now", "On a branch, remove the text at once. A merge may conflict.")
    ] = False,
    scope: Scope = "both",
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Remove entries for good, from every file of ours.

    Example: memory-skill forget kq7w --yes
    """
    if bool(ids) == (match is not None):
        raise UsageError("Give either the ids to forget, or --match TEXT.")
    memory = console.open_memory(path)
    chosen = memory.match(match, scope=scope) if match is not None else [memory.get(id) for id in ids or ()]
    listed = [entry_line(entry) for entry in chosen]
    yes = yes or all(entry.status == FORGOTTEN and PROMOTED_TO not in entry.meta for entry in chosen)
    if not chosen or not (yes or (console.at_terminal() and not as_json)):
        if match is None:
            raise UsageError("Forgetting cannot be undone, and there is no terminal to ask at. Add --yes.")
        step = (
            "Nothing was forgotten yet. Run: memory-skill forget ID... --yes"
            if chosen
            else "No entry matches."
        )
        return console.emit(as_json, {"status": "listed", "ids": [], "candidates": chosen}, [*listed, step])
    if not yes:
        console.say(listed)
        if not console.confirm(f"Forget {plural(len(chosen), 'entry', 'entries')} for good?"):
            raise console.Cancelled
    done = memory.forget([entry.id for entry in chosen], scope=scope, now=now)
    console.emit(as_json, done, _forgotten_lines(done))
    return None if as_json else offer_to_drop(memory, done.kept_chats, ask=not yes)


def _forgotten_lines(done: "Forgotten") -> Iterator[str]:
    yield f"{done.status}: {', '.join(id for id in done.ids if id not in done.summaries)}"
    if done.summaries:
        yield f"Its words were also taken out of {plural(len(done.summaries), 'summary', 'summaries')}."
    if done.derived:
        yield f"These were drawn from it, may repeat it, and were left: {', '.join(done.derived)}"
    if done.status == "spooled":
        yield "Hidden. The store cannot be written from here; the next process that can removes the text."
    elif done.pending:
        yield "Hidden now. The next fold on the default branch removes the text; --now removes it here."
    if done.unstaged:
        yield "It was staged, and is not any more. Git keeps that version until it prunes unused objects."
    if done.left_in:
        yield f"Its words were left in your own text or another worktree: {', '.join(done.left_in)}"
    if done.in_git_history:
        yield "Git history still holds a copy. If it was a secret, replace the secret."
    if done.copies:
        yield f"Other entries say the same, and were left: {', '.join(done.copies)}"
