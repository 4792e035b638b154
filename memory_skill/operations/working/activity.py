"""The activity log: what agents did in a project. It is a record for the next session, never a memory."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from memory_skill import config
from memory_skill.arguments import check_count
from memory_skill.errors import warn
from memory_skill.model import PROJECT, USER
from memory_skill.operations.upkeep.settings import set_setting
from memory_skill.operations.working import logs
from memory_skill.output.lines import plural
from memory_skill.output.safe import safe_text
from memory_skill.results.activity import Capture, Compacted, Event
from memory_skill.workspace.workspace import Workspace

EDIT, COMMAND, FAILED, SUMMARY = "edit", "command", "failed", "summary"
AUTOMATIC = (EDIT, COMMAND, FAILED, SUMMARY)

_LINE_CHARACTERS = 200
_MASKED_CHARACTERS = 8_000  # far enough past the cut that no secret which starts before it is split
_RECENT_BYTES = 16 * 1024  # where to look for a session's last line: some dozens of lines
_NAMED_FILES = 3
_OUR_COMMAND = r"""(?<![\w.-])memory[-_]skill(?:\.exe)?["']?[ \t]++(?:([a-z][a-z-]{1,19})(?!\S)|-)"""


def log_path(workspace: Workspace) -> Path:
    return workspace.state / "logs" / "activity" / f"{logs.project_key(workspace.root)}.jsonl"


def record(workspace: Workspace, kind: str, text: str, agent: str, session: str, id: str = "") -> None:
    """Add a line, masked and cut short, unless it repeats the session's last."""
    event = Event(logs.timestamp(), kind, _one_line(workspace, text), agent, session, id)
    own = [old for old in _events(workspace, _RECENT_BYTES) if (old.agent, old.session) == (agent, session)]
    if not own or own[-1][1:] != event[1:]:
        logs.append(log_path(workspace), {name: value for name, value in event._asdict().items() if value})


def our_command(command: str) -> str | None:
    """A command line that runs us, without its arguments and its input: they may be an entry's text."""
    found = re.search(_OUR_COMMAND, command) if "skill" in command else None
    return f"memory-skill {found[1] or ''}".strip() if found else None


def summary_due(workspace: Workspace, agent: str, session: str) -> str | None:
    """What the session has done so far, if it did anything since its last summary."""
    own = [e for e in _events(workspace) if (e.agent, e.session) == (agent, session) and e.kind in AUTOMATIC]
    return _summary(own) if own and own[-1].kind != SUMMARY else None


def last_summary(workspace: Workspace) -> Event | None:
    """What the latest session did. One that was cut off before its turn ended is summed up here."""
    automatic = [event for event in _events(workspace) if event.kind in AUTOMATIC]
    if not automatic or (last := automatic[-1]).kind == SUMMARY:
        return automatic[-1] if automatic else None
    own = [event for event in automatic if (event.agent, event.session) == (last.agent, last.session)]
    return last._replace(kind=SUMMARY, text=_summary(own))


def recent(workspace: Workspace, limit: int) -> list[Event]:
    """The newest lines, oldest first, each with the text of the entry that it names."""
    check_count("limit", limit)
    found: list[Event] = []
    for event in reversed(_events(workspace)):
        if event.id:
            entry = workspace.view().get(event.id)
            event = event._replace(text=entry.text if entry else "")
        if event.text:
            found.append(event)
        if len(found) == limit:
            break
    return found[::-1]


def compact(workspace: Workspace, keep: int) -> Compacted:
    check_count("keep", keep, 0)
    log = log_path(workspace)
    return Compacted(*logs.rotate(log, keep), logs.archive_of(log))


def shown_path(workspace: Workspace, path: str) -> str:
    """From the project root, or else from the home folder, so that a line is short and names no account."""
    full = Path(os.path.realpath(workspace.start / path))
    for base, prefix in ((workspace.root, ""), (Path(os.path.realpath(Path.home())), "~/")):
        if full.is_relative_to(base):
            return prefix + full.relative_to(base).as_posix()
    return full.as_posix()


def _events(workspace: Workspace, last_bytes: int = 2 * logs.MAX_BYTES) -> list[Event]:
    return [Event(*values) for values in logs.read(log_path(workspace), Event._fields, last_bytes)]


def _one_line(workspace: Workspace, text: str) -> str:
    """Only the first line: the rest of a command is mostly the content of a file."""
    if not text:
        return ""
    masked = safe_text(text.strip()[:_MASKED_CHARACTERS].replace("\r\n", "\n"), workspace.known_secrets)
    first, _, rest = masked.partition("\n")
    first = " ".join(first.split())
    return f"{first[: _LINE_CHARACTERS - 1]}…" if rest or len(first) > _LINE_CHARACTERS else first


def _summary(events: Sequence[Event]) -> str:
    files = list(dict.fromkeys(event.text for event in reversed(events) if event.kind == EDIT))
    commands = [event for event in events if event.kind in (COMMAND, FAILED)]
    parts = []
    if files:
        more = f" and {len(files) - _NAMED_FILES} more" if len(files) > _NAMED_FILES else ""
        parts.append(f"edited {', '.join(files[:_NAMED_FILES])}{more}")
    if commands:
        ending = "failed" if commands[-1].kind == FAILED else "was"
        parts.append(f"ran {plural(len(commands), 'command')}, and the last {ending}: {commands[-1].text}")
    return "; ".join(parts)


_KEY = "auto_capture"


def auto_capture(workspace: Workspace, on: bool | None, scope: str) -> Capture:
    """Either scope can turn it off, and neither can overrule the other's "off"."""
    if on is None:
        return Capture(workspace.settings.auto_capture, log_path(workspace))
    set_setting(workspace, scope, _KEY, on)
    files = {USER: workspace.user_config} | ({PROJECT: workspace.project_config} if workspace.project else {})
    off = [name for name, path in files.items() if config.read_json(path).get(_KEY) is False]
    if on and off:
        warn(f"{files[off[0]]} still turns it off. Run: memory-skill auto on --scope {off[0]}")
    return Capture(not off, log_path(workspace))
