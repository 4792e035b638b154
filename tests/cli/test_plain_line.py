"""The quick reader of command lines gives a command what typer would, or leaves the line to typer."""

import inspect
import os
import random
import subprocess
import sys

import pytest
import typer

from memory_skill.cli import commands, plain_line
from memory_skill.cli.typer_app import build

from support import COMMAND, write

FUNCTIONS = {
    name: found
    for group in commands.COMMANDS.values()
    for names in group
    if inspect.isfunction(found := commands.find(name := names.split()[0]))
}
WORDS = ["redis", "two words", "", "-", "--", "5", "-3", " 7", "1.5", "user", "both", ".", "nowhere", "a=b"]
SLIPS = ["--help", "-h", "--js", "--json=1", "-k5", "--limit=5", "--nothing"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_line_that_is_read_here_means_the_same_to_typer(name):
    function = FUNCTIONS[name]
    command = typer.main.get_command(build(name)).commands[name]
    options = [option for parameter in command.params for option in parameter.opts if option[0] == "-"]
    chance, read = random.Random(name), 0
    for _ in range(400):
        line = [chance.choice(chance.choice([WORDS, WORDS, options, options, SLIPS])) for _ in range(6)]
        del line[chance.randrange(7) :]
        if call := plain_line.read([name, *line]):
            ours = inspect.signature(function).bind(**call.keywords)
            ours.apply_defaults()
            assert spelled(ours.arguments) == spelled(command.make_context(name, line.copy()).params), line
            read += 1
    assert read


def spelled(values):
    """Level what typer converts only when it calls a command: paths, and lists, of which none is empty."""
    return {
        name: list(value) or None if isinstance(value, list | tuple) else value and str(value)
        for name, value in values.items()
    }


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "memory_skill", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_everyday_commands_start_without_typer(memory):
    saved = memory.remember("The e2e tests hang unless redis is running.")

    assert "typer" in imported_by("recall", "--help")
    for line in (
        ["recall", "-k", "3", "--json", "--", "e2e", "tests"],
        ["remember", "Totals are in cents.", "--when", "money", "--when", "rounding", "--pin"],
        ["show", saved.entry.id],
        ["list", "--titles"],
        ["brief"],
    ):
        assert "typer" not in imported_by(*line), line


@pytest.mark.parametrize("line", [["validate"], ["validate", "--scope=both"], ["list"]])
def test_a_closed_pipe_ends_a_command_quietly(user_folder, monkeypatch, line):
    write(user_folder / "experiences.md", "- One entry.\n\n```\nA fence that never closes.\n")
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reading, writing = os.pipe()
    os.close(reading)

    done = subprocess.run([*COMMAND, *line], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)

    assert (done.returncode, done.stderr) == (1, b"")
