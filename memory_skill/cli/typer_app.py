"""The commands as typer knows them: for help, completion, and any line that `plain_line` does not read."""

import os
import sys
from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from memory_skill import __version__
from memory_skill.cli.commands import COMMANDS, COMMON, GUESSES, find
from memory_skill.cli.memory_file import without_file
from memory_skill.errors import UsageError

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
    rows = [(panel, names.split()) for panel, group in COMMANDS.items() for names in group]
    chosen = {*COMMON} if wanted in _HELP else {wanted}
    for panel, names in [row for row in rows if chosen.intersection(row[1])] or rows:
        command = find(names[0])
        for name in names:
            if isinstance(command, typer.Typer):
                for inner in command.registered_commands:
                    _describe(inner.callback)
                app.add_typer(command, name=name, rich_help_panel=panel, hidden=name != names[0])
            else:
                _describe(command)
                app.command(name, rich_help_panel=panel, hidden=name != names[0])(command)
    return app


def call(arguments: list[str]) -> int:
    """Run a command line, and return its exit status. A slip in it raises `UsageError`."""
    command = typer.main.get_command(
        build(arguments[0] if arguments else "" if _is_completing() else "--help")
    )
    try:
        status = command.main(without_file(arguments, command), "memory-skill", standalone_mode=False)
    except typer.TyperException as error:
        if type(error).__name__ != "NoArgsIsHelpError":  # typer does not export it
            raise UsageError(_usage_message(error.format_message(), arguments[0])) from None
        print(error.format_message())
        return error.exit_code
    return status if isinstance(status, int) else 0


@cache
def _describe(function: Any) -> None:
    """Put typer's own description of each parameter beside ours, in the function's annotations."""
    hints = function.__annotations__
    for name in hints.keys() - {"return"}:
        options, metavar, help, panel = hints[name].__metadata__[0]
        shown = {"metavar": metavar, "help": help, "rich_help_panel": panel, "show_default": not metavar}
        hints[name] = Annotated[hints[name], (typer.Option if options else typer.Argument)(*options, **shown)]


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
