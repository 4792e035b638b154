"""The application, and the one place where errors become exit codes."""

import contextlib
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from memory_skill import __version__
from memory_skill.cli import console
from memory_skill.cli.commands import COMMANDS, COMMON, GUESSES
from memory_skill.cli.memory_file import without_file
from memory_skill.errors import MemorySkillError, MemorySkillWarning

_HELP = ("--help", "-h")


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands in plain help, under the headings that typer shows only in its panels."""
        for heading, group in COMMANDS.items():
            if names := [name for names in group if (name := names.split()[0]) in self.commands]:
                with formatter.section(heading):
                    formatter.write_dl(
                        [(name, self.commands[name].get_short_help_str(200)) for name in names]
                    )


def build(wanted: str = "") -> typer.Typer:
    """Return the application, with no more commands than `wanted` needs: start-up is most of our cost.

    That is one command, or the common ones for `--help`, or else all.
    """
    app = typer.Typer(
        cls=_Commands,
        no_args_is_help=True,
        rich_markup_mode="rich" if sys.stdout.isatty() else None,
        context_settings={"help_option_names": list(_HELP)},
        epilog="`memory-skill --help-all` lists the other commands." if wanted in _HELP else None,
    )
    app.callback()(_root)
    rows = [
        (panel, names.split(), place) for panel, group in COMMANDS.items() for names, place in group.items()
    ]
    chosen = {*COMMON} if wanted in _HELP else {wanted}
    for panel, names, place in [row for row in rows if chosen.intersection(row[1])] or rows:
        module, _, attribute = place.partition(".")
        command = getattr(importlib.import_module(f"memory_skill.cli.{module}"), attribute)
        for name in names:
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=panel, hidden=name != names[0])
            else:
                app.command(name, rich_help_panel=panel, hidden=name != names[0])(command)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = _command_first([_as_text(argument) for argument in arguments])
    as_json = "--json" in arguments[: arguments.index("--") if "--" in arguments else None]
    command = typer.main.get_command(
        build(arguments[0] if arguments else "" if _is_completing() else "--help")
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MemorySkillWarning)
        console.begin(caught)
        try:
            status = command.main(without_file(arguments, command), "memory-skill", standalone_mode=False)
            sys.stdout.flush()
        except MemorySkillError as error:
            return console.fail(error.code, str(error), error.exit_code, as_json)
        except typer.TyperException as error:
            if type(error).__name__ == "NoArgsIsHelpError":  # typer does not export it
                print(error.format_message())
                return error.exit_code
            return console.fail("usage", _usage_message(error.format_message(), arguments[0]), 2, as_json)
        except typer.Abort:
            return console.fail("cancelled", "Cancelled. Nothing was changed.", 1, as_json)
        except BrokenPipeError:
            with contextlib.suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
    return status if isinstance(status, int) else 0


def _is_completing() -> bool:
    return "_MEMORY_SKILL_COMPLETE" in os.environ


def _usage_message(message: str, name: str) -> str:
    if meant := next((command for guesses, command in GUESSES.items() if name in guesses.split()), None):
        return f"There is no command {name!r}. Use `memory-skill {meant}`."
    message += "" if message.endswith((".", "?")) else "."
    if "unexpected extra argument" in message:
        message += " Put a text of several words in quotes."
    known = any(name in names.split() for group in COMMANDS.values() for names in group)
    return f"{message} See `memory-skill {f'{name} ' if known else ''}--help`."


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


def _show_version(asked: bool) -> None:
    if asked:
        print(f"memory-skill {__version__}")
        raise typer.Exit


def _show_all(ctx: typer.Context, asked: bool) -> None:
    if asked:
        print(ctx.get_help())
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_show_version, is_eager=True),
    ] = False,
    help_all: Annotated[
        bool,
        typer.Option("--help-all", help="List every command and exit.", callback=_show_all, is_eager=True),
    ] = False,
) -> None:
    """Memory for coding agents, in Markdown that people can read, diff and commit.

    Example: memory-skill remember "The tests need redis." Then: memory-skill recall "tests"
    """
