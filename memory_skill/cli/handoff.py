"""The commands that tell where things stand: `brief`, `handoff`, and those of the activity log."""

from typing import Annotated

from memory_skill.cli import console, options, working
from memory_skill.cli.options import Folder, Json, argument, option
from memory_skill.errors import UsageError
from memory_skill.model import WriteScope
from memory_skill.operations.working.handoff import event_line, handoff_lines
from memory_skill.output.lines import plural

_NO_ACTIVITY = "No activity yet. Hooks log edits and commands once `memory-skill install` has wired them."
_SWITCH = {"on": True, "off": False, "status": None}


def brief(
    characters: Annotated[int | None, option("--characters", "N", "How long it may be in all.")] = None,
    scope: options.Scope = "both",
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Show what a session starts with: standing rules, the work in hand and the contents list.

    Example: memory-skill brief
    """
    made = console.open_memory(path).brief(scope=scope, characters=characters)
    console.emit(as_json, made, made.text.split("\n"))


def handoff(scope: options.Scope = "both", path: Folder = None, as_json: Json = False) -> None:
    """Show the current state: checkpoint, open work, decisions and knowledge.

    Example: memory-skill handoff
    """
    state = console.open_memory(path).handoff(scope=scope)
    console.emit(as_json, state, [] if as_json else handoff_lines(state, console.known_secrets()))


def log(
    text: Annotated[str | None, argument("[TEXT]", "What was done. Leave it out to read the log.")] = None,
    limit: Annotated[int, option("--limit -n", "N", "How many lines to read (default 20).")] = 20,
    agent: working.Agent = None,
    scope: working.Scope = None,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Read the activity log, or record what was done.

    Example: memory-skill log "Moved the export to a background job."
    """
    if text is not None:
        return working.track("log", text, path, as_json, agent=agent, scope=scope)
    if agent or scope:
        raise UsageError("--agent and --scope go with a text to record. To read the log, leave them out.")
    events = console.open_memory(path).activity(limit)
    return console.emit(as_json, {"events": events}, map(event_line, events) if events else [_NO_ACTIVITY])


def last(path: Folder = None, as_json: Json = False) -> None:
    """Show the latest line of the activity log.

    Example: memory-skill last
    """
    event = next(iter(console.open_memory(path).activity(1)), None)
    console.emit(as_json, {"event": event}, [event_line(event) if event else _NO_ACTIVITY])


def auto(
    switch: Annotated[str, argument("[on|off|status]", "What to do (default: status).")] = "status",
    scope: Annotated[
        WriteScope, option("--scope", "SCOPE", "user (the default: every project of yours), or project.")
    ] = "user",
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Turn the logging of edits and commands on or off.

    Example: memory-skill auto status
    """
    if switch not in _SWITCH:
        raise UsageError(f"Say on, off or status, not {switch!r}.")
    state = console.open_memory(path).auto_capture(_SWITCH[switch], scope=scope)
    word = "on" if state.auto_capture else "off"
    console.emit(as_json, state, [f"Auto-capture is {word}. The log is {console.short(state.log)}"])


def compact(
    keep: Annotated[int, option("--keep", "N", "How many lines stay (default 200).")] = 200,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Move the activity log's older lines to its archive. No memory changes.

    Example: memory-skill compact --keep 50
    """
    done = console.open_memory(path).compact(keep)
    moved = f", and moved {done.archived:,} to {console.short(done.archive)}" if done.archived else ""
    console.emit(as_json, done, [f"Kept {plural(done.kept, 'line')}{moved}."])
