"""The commands for the roster: `join` and `member`."""

from typing import TYPE_CHECKING, Annotated

import typer

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, argument, flag, option

if TYPE_CHECKING:
    from memory_skill.results.team import RosterChange

Name = Annotated[str, argument("NAME", "The person's name in git.")]

member = typer.Typer(
    no_args_is_help=True,
    help="Say who may correct or remove the project's entries.\n\nExample: memory-skill member list",
)


def join(path: Folder = None, as_json: Json = False) -> None:
    """Add your git identity to the project's roster, for review. The first to join is its admin.

    Example: memory-skill join
    """
    _report(console.open_memory(path).join(), as_json)


@member.command("list")
def list_members(path: Folder = None, as_json: Json = False) -> None:
    """Show the roster.

    Example: memory-skill member list
    """
    members = console.open_memory(path).members()
    nobody = "There is no roster, so anyone may correct any entry. `memory-skill join` starts one."
    console.emit(as_json, {"members": members}, [each.line() for each in members] or [nobody])


@member.command()
def add(
    name: Name,
    email: Annotated[str, option("--email", "ADDRESS", "Their email in git.")] = "",
    admin: Annotated[bool, flag("--admin", "Let them correct anyone's entries.")] = False,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Put someone on the roster.

    Example: memory-skill member add NAME --email ADDRESS
    """
    _report(console.open_memory(path).add_member(name, email=email, admin=admin), as_json)


@member.command()
def remove(name: Name, path: Folder = None, as_json: Json = False) -> None:
    """Take someone off the roster. Their entries stay.

    Example: memory-skill member remove NAME
    """
    _report(console.open_memory(path).remove_member(name), as_json)


@member.command()
def admin(
    name: Name,
    revoke: Annotated[bool, flag("--revoke", "Make them a plain member again.")] = False,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Make a member an admin.

    Example: memory-skill member admin NAME
    """
    _report(console.open_memory(path).set_admin(name, not revoke), as_json)


def _report(done: "RosterChange", as_json: bool) -> None:
    step = [] if done.status == "unchanged" else ["Commit the memory folder, and have the change reviewed."]
    console.emit(as_json, done, [f"{done.status}: {done.member.line()}", *step])
