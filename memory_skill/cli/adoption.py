"""How `install` offers to take the place of another memory tool, and reports it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from memory_skill.cli import console
from memory_skill.cli.options import flag

if TYPE_CHECKING:
    from memory_skill.hosts.adopt.adoption import Adoption, Step

Adopt = Annotated[
    bool, flag("--adopt", "Bring over another memory tool's memory, and take the place of its wiring.")
]

_PROMISE = "Their data is not changed, and `memory-skill uninstall` puts their wiring back."


def approval(adopt: bool, *, as_json: bool) -> "Callable[[list[Step]], bool]":
    """Return what decides whether the steps are taken: the flag, or else a question at a terminal."""

    def approve(steps: "list[Step]") -> bool:
        if adopt or as_json or not console.at_terminal():
            return adopt
        console.say(["Found other memory, or its wiring. Adopting it would:", *_step_lines(steps), _PROMISE])
        return console.confirm("Adopt it?")

    return approve


def lines(adoption: "Adoption | None") -> Iterator[str]:
    """Yield what was adopted, or what `--adopt` would do."""
    from memory_skill.hosts.adopt.adoption import ADOPTED

    if adoption is None:
        return
    if adoption.status == ADOPTED:
        yield from ("Adopted:", *_step_lines(adoption.steps))
        if adoption.backup:
            yield f"{_PROMISE} It is kept in {console.short(adoption.backup)}."
    else:
        yield "Found other memory, or its wiring. `memory-skill install --adopt` would:"
        yield from (*_step_lines(adoption.steps), _PROMISE)


def _step_lines(steps: "Sequence[Step]") -> Iterator[str]:
    for step in steps:
        yield f"  {step.action:8}{step.file}{f' ({step.tool})' if step.tool else ''}: {step.detail}"
