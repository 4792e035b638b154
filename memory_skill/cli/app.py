"""Running a command line, and the one place where errors become exit codes."""

import contextlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from memory_skill.cli import console, plain_line
from memory_skill.errors import MemorySkillError, MemorySkillWarning

_INTERRUPTED = 130  # as a shell reports it


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = _command_first([_as_text(argument) for argument in arguments])
    as_json = "--json" in arguments[: arguments.index("--") if "--" in arguments else None]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MemorySkillWarning)
        console.begin(caught)
        try:
            status = _call(arguments)
            sys.stdout.flush()
        except MemorySkillError as error:
            return console.fail(error.code, str(error), error.exit_code, as_json)
        except KeyboardInterrupt:
            return _INTERRUPTED
        except BrokenPipeError:
            with contextlib.suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
    return status


def _call(arguments: list[str]) -> int:
    try:
        if command := plain_line.read(arguments):
            command()
            return 0
        from memory_skill.cli import typer_app

        return typer_app.call(arguments)
    except console.Exit as ended:
        return ended.status


def _as_text(argument: str) -> str:
    """Put a space before a sentence such as "--force is needed", so that it is not taken for an option."""
    is_sentence = argument.startswith("-") and len(argument.partition("=")[0].split()) > 1
    return " " + argument if is_sentence else argument


def _command_first(arguments: list[str]) -> list[str]:
    """Move `--path DIR` and `--json` behind the command, since people also put them before it."""
    start = 0
    while start < len(arguments) and arguments[start].partition("=")[0] in ("--path", "--file", "--json"):
        start += 2 if arguments[start] in ("--path", "--file") else 1
    if not 0 < start < len(arguments):
        return arguments
    rest = arguments[start:]
    end = rest.index("--") if "--" in rest else len(rest)
    return [*rest[:end], *arguments[:start], *rest[end:]]
