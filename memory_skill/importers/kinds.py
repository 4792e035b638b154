"""What a Markdown file's name, folder and frontmatter say about it, by its tool's habits."""

import re
from pathlib import Path

from memory_skill.importers.dating import date_in_name
from memory_skill.importers.fields import Fields
from memory_skill.importers.units import Style

_MEMORY_BANKS = {"memory-bank", "memory_bank", "cline_docs"}
_SERENA = ".serena"
_RULES = {"rules", ".clinerules"}
_RULES_OF_A_TOOL = re.compile(r"(?:^|/)\.\w+/rules/")  # at any depth: `.cursor/rules/backend/RULE.md`
_FOLDERS_LOOKED_AT = 4  # above a file: `.serena/memories/api/auth/tokens.md`

_DECISIONS = re.compile(r"(?i)adrs?|.*decisions?(?:[-_ ]records?)?")
_LOG = re.compile(r"(?i)lesson|learning|gotcha|decision|error|incident|pitfall|troubleshoot|postmortem")
# The title of such a file names the file or the project, and no subject of what stands in it.
_GENERAL_NAME = re.compile(
    r"(?i)(?:claude|agents|gemini|memory|readme|todo|notes|rules|progress|project_?brief)\b.*|\w+context"
    r"|systempatterns|decision_?log|decisions|lessons.*|learnings|errors|feature_requests"
)
_ABOUT_THE_FOLDER = re.compile(r"(?i)readme|toc|contents|_?index")
_TEMPLATE = re.compile(
    r"(?i)(?:(?:\d+|x+|n+|m?adr|decision)?[-_. ])*template(?:[-_.](?:bare|minimal|short))*|yyyy-mm-dd"
)


def style_of(path: Path) -> Style:
    """Return how the file's sections and lists are meant."""
    folders = _folders(path)
    return Style(
        by_section=_SERENA in folders or not folders.isdisjoint(_MEMORY_BANKS),
        is_log=bool(_LOG.search(path.stem)),
        is_dated=bool(date_in_name(path)),
        has_checklists=_SERENA in folders or is_rule(path),
    )


def is_decision_record(path: Path) -> bool:
    """Return whether the name is that of an ADR: `adr-7.md`, or a numbered file among decisions."""
    is_numbered = re.match(r"(?i)[a-z]{0,4}[-_ ]?\d", path.stem)
    return bool(
        re.match(r"(?i)adr[-_ ]?\d", path.stem) or (is_numbered and _DECISIONS.fullmatch(path.parent.name))
    )


def is_rule(path: Path) -> bool:
    """Return whether the file is a rule of Cursor, Claude Code or the like."""
    is_among_rules = path.parent.name in _RULES or bool(_RULES_OF_A_TOOL.search(path.as_posix()))
    return is_among_rules or path.suffix.lower() == ".mdc"


def is_read_whole(path: Path, fields: Fields) -> bool:
    """Return whether its tool gives the file to an agent as one piece, when it is called for."""
    return _SERENA in _folders(path) or bool(globs_of(fields) or fields.get("description"))


def has_a_subject(path: Path) -> bool:
    """Return whether the file is about one thing, which its title names."""
    return not (_GENERAL_NAME.fullmatch(path.stem) or date_in_name(path))


def why_no_memory(path: Path) -> str | None:
    """Say why a file that stands among others holds no memories, if its name tells."""
    if _TEMPLATE.fullmatch(path.stem):
        return "is a template"
    return "describes its folder" if _ABOUT_THE_FOLDER.fullmatch(path.stem) else None


def globs_of(fields: Fields) -> tuple[str, ...]:
    """Return the files that a rule is for: Cursor's `globs`, Claude Code's `paths`, Copilot's `applyTo`."""
    if str(fields.get("alwaysapply")).lower() == "true":
        return ()
    found = []
    for key in ("globs", "paths", "applyto"):
        value = fields.get(key, [])
        # A list that starts with a star is no YAML, so it arrives as text.
        text = re.sub(r"^- | - ", ",", value).strip("[]") if isinstance(value, str) else ",".join(value)
        for written in re.findall(r"(?:\{[^{}]*\}|[^,])+", text):
            glob = written.strip(" \"'").removeprefix("./").lstrip("/")
            # In Cursor, a name without a folder matches at any depth.
            found += [f"**/{glob}" if key == "globs" and "/" not in glob else glob] if glob else []
    return tuple(glob for glob in found if glob.strip("*/") and not glob.startswith("!"))


def _folders(path: Path) -> set[str]:
    return set(path.parts[-1 - _FOLDERS_LOOKED_AT : -1])
