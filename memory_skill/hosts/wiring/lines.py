"""The command lines that hosts are given. They are committed, so none may hold a personal path.

A hook's line prints nothing of its own and exits 0, even with no such command: a failing prompt hook can
discard the prompt, and in Copilot a failing hook before a tool refuses the tool.
"""

from typing import NamedTuple

COMMAND = "memory-skill"
VENDORED = "memory/memory-skill.pyz"  # from the project's root. No setting moves it: it goes into shell lines

# Where install.sh, pipx and uv put commands. A client started from a desktop icon often lacks it on PATH.
BIN = ".local/bin"
_FIND = f'PATH="$PATH:$HOME/{BIN}"'

SERVER_LINE = f"{_FIND} exec {COMMAND} mcp"


class Line(NamedTuple):
    """One step, as a POSIX shell spells it and as PowerShell does, 5.1 included."""

    posix: str
    powershell: str

    @property
    def for_either_shell(self) -> str:
        """Join the two, for a host that has one line for every system.

        PowerShell takes `<# ... #>` for a comment. To a POSIX shell the backticks hold only a comment, and
        the last `#` starts another.
        """
        return f"echo `# <#` >/dev/null; {self.posix} #> >$null; {self.powershell}"


def hook_line(event: str, host: str, fallback: Line | None = None) -> Line:
    """Return the line that runs one of our events, and then `fallback` if the command is missing."""
    call = f"{COMMAND} hook {event} --host {host}"
    otherwise = f"{fallback.posix} 2>/dev/null || " if fallback else ""
    caught = f" try {{ {fallback.powershell} }} catch {{}} " if fallback and fallback.powershell else ""
    return Line(
        f"{_FIND} {call} 2>/dev/null || {otherwise}true",
        f'try {{ $env:PATH += [IO.Path]::PathSeparator + "$HOME/{BIN}"; {call} 2>$null }} '
        f"catch {{{caught}}}; exit 0",
    )


def vendored_call(event: str, host: str, to_root: Line | None) -> Line:
    """Return the step that runs an event with the project's copy. `to_root` first moves to the project."""
    call = f"{VENDORED} hook {event} --host {host}"
    # Windows may have only `py`, or only `python`, and its `python3` is often a stub that opens the Store.
    posix = f"{{ python3 {call} || python {call}; }}"
    powershell = f"& @(Get-Command py, python -ea Ignore)[0] {call} 2>$null"
    if to_root is None:
        return Line(posix, powershell)
    return Line(f"({to_root.posix} && {posix})", f"{to_root.powershell}; {powershell}")


def to_folder_in(variable: str) -> Line:
    """Return the step to the root that a host names. Its agent may be in another clone, with another copy."""
    return Line(
        f'cd "${{{variable}:-.}}"',
        f"if ($env:{variable}) {{ cd -LiteralPath $env:{variable} -ea Stop }}",
    )


def to_folder_above(marker: str) -> Line:
    """Return the step up to the nearest folder that holds `marker`. It fails if there is none."""
    return Line(
        f"until [ -e {marker} ]; do [ ! . -ef .. ] && cd -P .. || exit; done",
        f"while (!(Test-Path {marker})) {{ if (!(Split-Path $PWD)) {{ exit 0 }}; cd .. -ea Stop }}",
    )
