import json
import shutil

import pytest
from clients.harness import HOSTS, shell
from clients.mock_model import Call

from support import ROOT

PINNED = "Releases are cut on Thursdays, never later."
LESSON = "The invoice exporter deadlocks unless LEDGER_POOL is at least four."
QUESTION = "Why does the invoice exporter deadlock?"

each_host = pytest.mark.parametrize("host", HOSTS)


def seed(machine):
    """The brief holds the pinned entry but no plain experience, so only recall can bring the lesson."""
    machine.memory_skill("remember", PINNED, "--pin")
    machine.memory_skill("remember", LESSON)


@each_host
@pytest.mark.parametrize("level", [(), ("--user",)], ids=["project", "user"])
def test_the_brief_and_a_recalled_entry_are_in_the_request(machine, host, level):
    seed(machine)
    machine.memory_skill("install", "--target", host, *level)
    request = machine.session(host, QUESTION).requests[-1]
    assert request.count(PINNED) == 1
    assert request.count(LESSON) == 1
    assert "long-term memory in Markdown. Use the `memory` skill" in request
    assert ("- memory: " if host == "claude" else "memory/SKILL.md") in request


@each_host
def test_a_failed_command_brings_the_memory_of_its_error(machine, host):
    seed(machine)
    machine.memory_skill("install", "--target", host)
    (machine.project / "export.sh").write_text(
        "echo 'Error: invoice exporter deadlock, LEDGER_POOL exhausted' >&2; exit 1\n"
    )
    requests = machine.session(host, "Good morning.", shell(host, "sh export.sh")).requests
    assert LESSON not in requests[0]
    assert LESSON in requests[-1]


def test_a_lesson_saved_in_sandboxed_codex_arrives_in_claude_code(machine):
    machine.memory_skill("install", "--target", "codex,claude")
    save = shell("codex", f'~/.local/bin/memory-skill remember "{LESSON}" --json')
    codex = machine.session("codex", "Note what we learned.", save)
    assert "sandbox: workspace-write" in codex.output
    assert '"status": "spooled"' in json.loads(codex.requests[-1])["input"][-1]["output"]
    assert LESSON in (machine.home / ".agents/memory/experiences.md").read_text()
    assert LESSON in machine.session("claude", QUESTION).requests[-1]


@each_host
def test_a_prompt_goes_through_with_the_package_removed(machine, host):
    seed(machine)
    machine.memory_skill("install", "--target", host)
    machine.command.unlink()
    session = machine.session(host, QUESTION, shell(host, "true"), "All is well.")
    assert QUESTION in session.requests[-1]
    assert "`memory/experiences.md`" in session.requests[-1]
    assert LESSON not in session.requests[-1]
    assert "All is well." in session.output
    assert not any(word in session.output.lower() for word in ("failed", "command not found"))


@each_host
def test_the_registered_server_answers_a_tool_call(machine, host):
    seed(machine)
    machine.memory_skill("install", "--target", host, "--mcp", "--no-hooks")
    # A headless run does not wait for a server by itself, so the model first passes some time.
    tool, flags = {
        "claude": ("mcp__memory-skill__recall", ("--allowedTools", "mcp__memory-skill")),
        "codex": ("recall", ("-c", "mcp_servers.memory-skill.required=true")),
        "gemini": ("mcp_memory-skill_recall", ()),
    }[host]
    replies = shell(host, "sleep 10"), Call(tool, {"query": QUESTION}, "mcp__memory_skill")
    requests = machine.session(host, "Good morning.", *replies, flags=flags).requests
    assert LESSON not in requests[0]
    assert LESSON in requests[-1]


def test_the_repository_installs_as_a_claude_code_plugin(machine, tmp_path):
    seed(machine)
    plugin = tmp_path / "checkout"
    shutil.copytree(ROOT, plugin, ignore=shutil.ignore_patterns(".git", ".venv*", "*_cache", "__pycache__"))
    machine.client("claude", "plugin", "validate", plugin)
    machine.client("claude", "plugin", "marketplace", "add", plugin)
    machine.client("claude", "plugin", "install", "memory-skill@memory-skill")
    request = machine.session("claude", QUESTION).requests[-1]
    assert PINNED in request
    assert LESSON in request
    assert request.count("- memory-skill:memory: ") == 2  # the skill and the subagent
