"""Claude Code."""

import re
from pathlib import Path

from memory_skill.hosts.wiring import edits, templates
from memory_skill.hosts.wiring.hookfile import Hook, HookFile
from memory_skill.hosts.wiring.host import MCP, SUBAGENT, FileEdit, Host, InstallRoot, settings_folder
from memory_skill.hosts.wiring.markers import BEGIN

HOOK_FILE = HookFile(
    "claude",
    (
        Hook("SessionStart", "session-start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool", "Bash|Edit|MultiEdit|NotebookEdit|Read|Write"),
        Hook("PostToolUseFailure", "tool", "Bash"),
        Hook("Stop", "stop"),
    ),
)


def _folder(site: InstallRoot) -> Path:
    return settings_folder(site, ".claude", "CLAUDE_CONFIG_DIR")


def _pieces(site: InstallRoot) -> list[FileEdit]:
    folder = _folder(site)
    return [
        *edits.skill(folder / "skills"),
        edits.whole_file(SUBAGENT, folder / f"agents/{templates.NAME}.md", templates.subagent()),
        *_instructions(site),
        HOOK_FILE.piece(folder / "settings.json"),
        edits.json_server(_servers_file(site), {"type": "stdio", **edits.server()}),
    ]


def _instructions(site: InstallRoot) -> list[FileEdit]:
    """Claude Code reads AGENTS.md only while there is no CLAUDE.md, so we never create one in a project."""
    if site.user:
        return [edits.block(_folder(site) / "CLAUDE.md", site)]
    shared = site.root / "AGENTS.md"
    own = [path for path in (site.root / "CLAUDE.md", _folder(site) / "CLAUDE.md") if path.exists()]
    texts = "\n".join(map(edits.peek, own))
    imported = re.search(r"(?<![\w`])@(?:\.\.?/)?AGENTS\.md\b", texts) and BEGIN not in texts
    chosen = own[0] if own and not imported else shared
    others = [edits.former_block(path) for path in (*own, shared) if path != chosen]
    return [edits.block(chosen, site), *others]


def _servers_file(site: InstallRoot) -> Path:
    if not site.user:
        return site.root / ".mcp.json"
    return settings_folder(site, ".", "CLAUDE_CONFIG_DIR") / ".claude.json"


def _obstacles(site: InstallRoot) -> list[str]:
    files = (_folder(site) / "settings.json", _folder(site) / "settings.local.json")
    off = [path for path in files if edits.peek_json(path, "disableAllHooks") is True]
    return [f"{site.show(path)} sets disableAllHooks; remove that setting" for path in off]


HOST = Host(
    name="claude",
    title="Claude Code",
    folder=_folder,
    commands=("claude",),
    pieces=_pieces,
    approvals={MCP: f"allow the {templates.SERVER} server and its tools when asked"},
    project_approval="trust this folder when asked",
    obstacles=_obstacles,
)
