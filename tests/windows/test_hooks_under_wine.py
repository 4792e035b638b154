"""Each hook as a whole Windows process, from the project's own copy of the command."""

import json
import os
import subprocess
from subprocess import DEVNULL

import pytest

from support import cli

PINNED = "Releases are cut on Thursdays, señor."
LESSON = "The invoice exporter deadlocks unless LEDGER_POOL is at least four."
SECONDS = 120  # for one process


@pytest.fixture
def windows(repo, tmp_path):
    """Runs the command in Windows' Python, and returns what it printed."""
    assert cli("install", "--target", "claude", "--vendor", "--no-scan").status == 0
    environ = os.environ | {"WINEPREFIX": str(tmp_path / "wine"), "WINEDEBUG": "-all"}

    # Wine's own processes start first, or they would inherit a pipe and keep it open.
    (tmp_path / "wine").mkdir()
    for command in (["wineserver", "--persistent"], ["wineboot", "--init"]):
        subprocess.run(command, stdout=DEVNULL, stderr=DEVNULL, env=environ, timeout=SECONDS, check=True)

    def run(*arguments, given=""):
        command = ["wine", os.environ["WINDOWS_PYTHON"], "memory/memory-skill.pyz", *arguments]
        done = subprocess.run(
            command, input=given.encode(), capture_output=True, env=environ, timeout=SECONDS
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.decode()

    yield run
    subprocess.run(["wineserver", "--kill"], env=environ, timeout=SECONDS)


def test_every_event_answers(windows, repo):
    windows("remember", PINNED, "--pin", "--scope", "project")
    windows("remember", LESSON, "--title", "Pools", "--before", "git push")

    def hook(event, **fields):
        payload = {"session_id": event, "cwd": "Z:" + str(repo).replace("/", "\\"), **fields}
        return json.dumps(
            json.loads(windows("hook", event, given=json.dumps(payload)) or "{}"), ensure_ascii=False
        )

    shell = {"tool_name": "PowerShell", "tool_input": {"command": "git push"}}
    error = "Error: invoice exporter deadlock, LEDGER_POOL exhausted"
    windows("brief")

    assert PINNED in hook("session-start") and PINNED in hook("subagent-start")
    assert LESSON in hook("prompt", prompt="Why does the invoice exporter deadlock?")
    assert LESSON in hook("before-tool", **shell) and hook("before-tool", **shell) == "{}"
    assert LESSON in hook("tool", hook_event_name="PostToolUseFailure", error=error, **shell)
    assert hook("stop") == "{}"
    assert list(json.loads(windows("status", "--json"))["hooks_ran"]) == ["claude"]
