"""The quick reader of command lines gives a command what typer would, or leaves the line to typer."""

import inspect
import subprocess
import sys

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_skill.cli import commands, plain_line
from memory_skill.cli.typer_app import build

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
    word, option = st.sampled_from(WORDS), st.sampled_from(options + SLIPS[: len(options)])
    read = []

    @settings(max_examples=150, derandomize=True, deadline=None)
    @given(st.lists(st.one_of(st.tuples(word), st.tuples(option), st.tuples(option, word)), max_size=4))
    def compare(parts):
        line = [each for part in parts for each in part]
        if call := plain_line.read([name, *line]):
            ours = inspect.signature(function).bind(**call.keywords)
            ours.apply_defaults()
            theirs = command.make_context(name, line).params
            assert {key: spelled(value) for key, value in ours.arguments.items()} == {
                key: spelled(value) for key, value in theirs.items()
            }
            read.append(line)

    compare()
    assert read


def spelled(value):
    """Level what typer converts only when it calls a command: paths, and lists, of which none is empty."""
    if isinstance(value, list | tuple):
        return list(value) or None
    return str(value) if hasattr(value, "parts") else value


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
