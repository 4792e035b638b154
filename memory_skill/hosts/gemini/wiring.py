"""Gemini CLI."""

import re
from pathlib import Path

from memory_skill.hosts.wiring import edits, templates
from memory_skill.hosts.wiring.hookfile import Hook, HookFile
from memory_skill.hosts.wiring.host import SKILL, SUBAGENT, FileEdit, Host, InstallRoot, settings_folder

_OWN_FILE = "GEMINI.md"

HOOK_FILE = HookFile(
    "gemini",
    (
        Hook("SessionStart", "session-start"),
        Hook("BeforeAgent", "prompt"),
        Hook("AfterTool", "tool", "run_shell_command|read_file|replace|write_file"),
        Hook("AfterAgent", "stop"),
    ),
    timeout=templates.HOOK_TIMEOUT_SECONDS * 1000,  # this host counts milliseconds
    comments=True,
)


def _folder(site: InstallRoot) -> Path:
    return settings_folder(site, ".", "GEMINI_CLI_HOME") / ".gemini"


def _pieces(site: InstallRoot) -> list[FileEdit]:
    folder = _folder(site)
    return [
        *edits.skill(folder.parent / ".agents/skills"),
        edits.whole_file(SUBAGENT, folder / f"agents/{templates.NAME}.md", templates.subagent()),
        *_instructions(site),
        HOOK_FILE.piece(folder / "settings.json"),
        edits.json_server(folder / "settings.json", edits.server(), comments=True),
    ]


def _instructions(site: InstallRoot) -> list[FileEdit]:
    """GEMINI.md, unless the settings have it read AGENTS.md too, or another file in its place."""
    folder = _folder(site) if site.user else site.root
    given = edits.peek_json(_folder(site) / "settings.json", "context", "fileName")
    names = [
        name
        for name in (given if isinstance(given, list) else [given])
        if isinstance(name, str) and re.fullmatch(r"[\w. -]+\.md", name)
    ]
    chosen = next(name for name in ("AGENTS.md", _OWN_FILE, *names) if name in (names or [_OWN_FILE]))
    former = [] if chosen == _OWN_FILE else [edits.former_block(folder / _OWN_FILE)]
    return [edits.block(folder / chosen, site), *former]


def _obstacles(site: InstallRoot) -> list[str]:
    path = _folder(site) / "settings.json"
    if edits.peek_json(path, "hooksConfig", "enabled") is False:
        return [f"{site.show(path)} sets hooksConfig.enabled to false; remove that setting"]
    return []


HOST = Host(
    name="gemini",
    title="Gemini CLI",
    folder=_folder,
    commands=("gemini",),
    pieces=_pieces,
    approvals={SKILL: f"allow the {templates.NAME} skill when it is first used"},
    project_approval="trust this folder when asked",
    obstacles=_obstacles,
)
