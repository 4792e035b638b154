"""Codex CLI."""

from contextlib import suppress
from pathlib import Path

from memory_skill.errors import ConfigError
from memory_skill.hosts.wiring import edits, templates, tomltext
from memory_skill.hosts.wiring.hookfile import Hook, HookFile
from memory_skill.hosts.wiring.host import HOOKS, SUBAGENT, FileEdit, Host, InstallRoot, settings_folder

HOOK_FILE = HookFile(
    "codex",
    (
        Hook("SessionStart", "session-start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool", "Bash|apply_patch"),
        Hook("Stop", "stop"),
    ),
)

# Codex gives a server almost none of the environment. Without these it could use the wrong folders.
FORWARDED = [
    "MEMORY_SKILL_HOME",
    "MEMORY_SKILL_CACHE",
    "MEMORY_SKILL_CONFIG_PATH",
    "MEMORY_SKILL_DIRS",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
]


def _folder(site: InstallRoot) -> Path:
    return settings_folder(site, ".codex", "CODEX_HOME")


def _pieces(site: InstallRoot) -> list[FileEdit]:
    folder = _folder(site)
    return [
        *edits.skill(site.root / ".agents/skills"),
        edits.whole_file(SUBAGENT, folder / f"agents/{templates.NAME}.toml", _subagent()),
        *_instructions(folder if site.user else site.root, site),
        HOOK_FILE.piece(folder / "hooks.json"),
        edits.toml_server(folder / "config.toml", {**edits.server(), "env_vars": FORWARDED}),
    ]


def _subagent() -> str:
    head = tomltext.pairs({"name": templates.NAME, "description": templates.SUBAGENT_DESCRIPTION})
    return f"{head}\ndeveloper_instructions = '''\n{templates.SUBAGENT_PROMPT}'''\n"


def _instructions(folder: Path, site: InstallRoot) -> list[FileEdit]:
    """An override hides AGENTS.md. It is often one person's, so the others still need the block."""
    override = folder / "AGENTS.override.md"
    paths = [folder / "AGENTS.md", *([override] if edits.peek(override).strip() else [])]
    return [edits.block(path, site) for path in paths]


def _obstacles(site: InstallRoot) -> list[str]:
    if site.user:
        return []
    config = _folder(InstallRoot(Path.home(), user=True)) / "config.toml"
    if not config.exists():  # Codex is not used on this machine
        return []
    with suppress(ConfigError, AttributeError):
        projects = tomltext.load(edits.peek(config)).get("projects", {})
        # Trust in a repository covers its linked worktrees, whose .git is a file.
        if (site.root / ".git").is_file() or any(
            project.get("trust_level") == "trusted" and site.root.resolve() == Path(path).resolve()
            for path, project in projects.items()
        ):
            return []
    return ["this project is not trusted; start codex here and trust it, then review /hooks"]


HOST = Host(
    name="codex",
    title="Codex",
    folder=_folder,
    commands=("codex",),
    pieces=_pieces,
    approvals={HOOKS: "trust the new hooks in /hooks (until then they are skipped without a word)"},
    project_approval="trust this project when asked",
    obstacles=_obstacles,
)
