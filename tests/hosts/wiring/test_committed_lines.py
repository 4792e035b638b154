import json
import shutil
import subprocess
from pathlib import Path

import pytest

import memory_skill
from memory_skill.hosts.claude import wiring
from memory_skill.hosts.wiring import edits, lines, templates

REPOSITORY = Path(__file__).parents[3]
SHELLS = [path for path in map(shutil.which, ("sh", "bash", "zsh")) if path]


def run(command, home):
    environment = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(command, env=environment, input="{}", capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def home_with_command(tmp_path, script):
    command = tmp_path / "a home" / ".local/bin/memory-skill"
    command.parent.mkdir(parents=True)
    command.write_text(f"#!/bin/sh\n{script}\n")
    command.chmod(0o755)
    return tmp_path / "a home"


@pytest.mark.parametrize("shell", SHELLS)
def test_a_hook_is_silent_without_the_command(shell, home):
    assert run([shell, "-c", lines.hook_line("prompt", "gemini").for_either_shell], home) == (0, "", "")


@pytest.mark.parametrize("shell", SHELLS)
def test_a_hook_finds_the_command_off_the_path_and_never_fails(shell, tmp_path):
    home = home_with_command(tmp_path, 'echo "$@"; cat; echo trouble >&2; exit 2')
    result = run([shell, "-c", lines.hook_line("prompt", "codex").for_either_shell], home)
    assert result == (0, "hook prompt --host codex\n{}", "")


def test_the_server_line_finds_the_command_and_passes_arguments_whole(tmp_path):
    home = home_with_command(tmp_path, 'printf "%s|" "$@"')
    server = edits.server("--path", "/a b/$c")
    assert run([server["command"], *server["args"]], home) == (0, "mcp|--path|/a b/$c|", "")


def test_the_plugin_holds_what_install_would_write():
    tell = 'sh \\"${CLAUDE_PLUGIN_ROOT}/hooks/missing.sh\\" 2>/dev/null || '
    assert (REPOSITORY / "hooks/hooks.json").read_text().replace(tell, "", 1) == wiring.HOOK_FILE.add("")
    assert (REPOSITORY / "agents/memory.md").read_text() == templates.subagent()
    manifest = json.loads((REPOSITORY / ".claude-plugin/plugin.json").read_text())
    assert manifest["version"] == memory_skill.__version__
