"""Gemini CLI."""

import re
from pathlib import Path

from memory_skill.hosts.wiring import edits, lines, templates
from memory_skill.hosts.wiring.hookfile import TIMEOUT_SECONDS, Hook, HookFile
from memory_skill.hosts.wiring.host import SKILL, FileEdit, Host, InstallRoot, settings_folder

_OWN_FILE = "GEMINI.md"
_ALLOW_RULES = [f"run_shell_command({lines.COMMAND} {command})" for command in templates.EVERYDAY_COMMANDS]

HOOK_FILE = HookFile(
    "gemini",
    (
        Hook("SessionStart", "session-start"),
        Hook("BeforeAgent", "prompt"),
        Hook("AfterTool", "tool", "run_shell_command|read_file|replace|write_file"),
        Hook("AfterAgent", "stop"),
        Hook("BeforeTool", "subagent-start", "invoke_agent"),  # it has no event for a subagent
        Hook("BeforeTool", "before-tool", "run_shell_command"),
    ),
    timeout=TIMEOUT_SECONDS * 1000,  # this host counts milliseconds
    comments=True,
)


def _folder(root: InstallRoot) -> Path:
    return settings_folder(root, ".", "GEMINI_CLI_HOME") / ".gemini"


def _file_edits(root: InstallRoot) -> list[FileEdit]:
    folder = _folder(root)
    return [
        *edits.skill(folder.parent / ".agents/skills"),
        edits.subagent(folder / "agents", root),
        *_instructions(root),
        HOOK_FILE.edit(folder / "settings.json", root),
        edits.json_server(folder / "settings.json", edits.server(), comments=True),
        edits.allow_rules(folder / "settings.json", ("tools", "allowed"), _ALLOW_RULES, comments=True),
    ]


def _instructions(root: InstallRoot) -> list[FileEdit]:
    """Put the block in GEMINI.md, unless the settings name AGENTS.md too, or only another file."""
    folder = _folder(root) if root.user else root.path
    given = edits.peek_json(_folder(root) / "settings.json", "context", "fileName")
    names = [
        name
        for name in (given if isinstance(given, list) else [given])
        if isinstance(name, str) and re.fullmatch(r"[\w. -]+\.md", name)
    ]
    chosen = next(name for name in ("AGENTS.md", _OWN_FILE, *names) if name in (names or [_OWN_FILE]))
    former = [] if chosen == _OWN_FILE else [edits.former_block(folder / _OWN_FILE)]
    return [edits.block(folder / chosen, root), *former]


def _obstacles(root: InstallRoot) -> list[str]:
    path = _folder(root) / "settings.json"
    if edits.peek_json(path, "hooksConfig", "enabled") is False:
        return [f"{root.show(path)} sets hooksConfig.enabled to false; remove that setting"]
    return []


HOST = Host(
    name="gemini",
    title="Gemini CLI",
    folder=_folder,
    commands=("gemini",),
    signs=(_OWN_FILE,),
    file_edits=_file_edits,
    approvals={SKILL: f"allow the {templates.SKILL_NAME} skill when it is first used"},
    project_approval="trust this folder when asked",
    obstacles=_obstacles,
)
