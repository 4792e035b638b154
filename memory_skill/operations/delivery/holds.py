"""Before the act: the entries that are tied to a command, as the reason to hold it once."""

from collections.abc import Callable

from memory_skill.model import Entry, Filter
from memory_skill.operations.delivery.prompt_context import INJECTION_BYTES, Shown
from memory_skill.operations.delivery.shell import commands
from memory_skill.output.fence import FENCE_BYTES, fenced
from memory_skill.output.lines import plural, size
from memory_skill.output.passages import fitted_lines
from memory_skill.workspace.workspace import Workspace

_REASON = (
    "memory-skill held this command, once, and none of it has run. It is not forbidden: memory has a note "
    "to read first. Take that into account, and then the same command will go through."
)
_MORE_BYTES = 300  # for the line that names the entries which did not fit
_MOST_NAMED = 12


def reason_to_hold(workspace: Workspace, line: str, claim: Callable[[str], bool], shown: Shown) -> str:
    """Return why a line of shell is held, or nothing if it may run.

    `claim` says whether an entry meets one of its commands for the first time. All are claimed at once, so
    that the repeat goes through however many there are.
    """
    tied = workspace.view().entries(Filter(here=True, guards=True))
    run = commands(line) if tied else []

    def is_due(entry: Entry) -> bool:
        met = [start for start in entry.before if any(command.starts_with(start) for command in run)]
        return sum(claim(f"{entry.id} {start}") for start in met) > 0

    if not (entries := sorted(filter(is_due, tied), key=lambda entry: entry.is_global)):
        return ""
    room = INJECTION_BYTES - size(_REASON) - 1
    lines = fitted_lines(entries, line, room - FENCE_BYTES - _MORE_BYTES, workspace.known_secrets)
    shown.note(entries[: len(lines)])
    if rest := entries[len(lines) :]:
        ids = " ".join(entry.id for entry in rest[:_MOST_NAMED])
        lines.append(f"And {plural(len(rest), 'more entry', 'more entries')}: `memory-skill show {ids}`.")
    return f"{_REASON}\n{fenced(lines, limit=room)}"
