"""Cursor. Built from its documentation: it has not been run."""

from pathlib import Path

from memory_skill.hosts.wiring import edits, templates
from memory_skill.hosts.wiring.hookfile import Hook, HookFile
from memory_skill.hosts.wiring.host import INSTRUCTIONS, MCP, SUBAGENT, FileEdit, Host, InstallRoot

HOOK_FILE = HookFile(
    "cursor",
    (
        Hook("sessionStart", "session-start"),
        Hook("beforeSubmitPrompt", "prompt"),
        Hook("postToolUse", "tool"),
        Hook("postToolUseFailure", "tool"),
        Hook("stop", "stop"),
    ),
    flat=True,
)


def _folder(site: InstallRoot) -> Path:
    return site.root / ".cursor"


def _pieces(site: InstallRoot) -> list[FileEdit]:
    folder = _folder(site)
    return [
        *edits.skill(site.root / ".agents/skills"),
        edits.whole_file(SUBAGENT, folder / f"agents/{templates.NAME}.md", templates.subagent()),
        *_rule(site),
        HOOK_FILE.piece(folder / "hooks.json"),
        # Cursor does not say in which folder it starts a server.
        edits.json_server(folder / "mcp.json", edits.server("--path", "${workspaceFolder}")),
    ]


def _rule(site: InstallRoot) -> list[FileEdit]:
    if site.user:  # user rules live in the settings screen, not in a file
        return []
    rule = f"---\ndescription: Long-term memory\nalwaysApply: true\n---\n\n{templates.instructions(site)}\n"
    return [edits.whole_file(INSTRUCTIONS, _folder(site) / f"rules/{templates.NAME}.mdc", rule)]


HOST = Host(
    name="cursor",
    title="Cursor",
    folder=_folder,
    commands=("cursor", "cursor-agent"),
    pieces=_pieces,
    approvals={MCP: f"enable the {templates.SERVER} server in its MCP settings"},
    project_approval="trust this workspace when asked",
)
