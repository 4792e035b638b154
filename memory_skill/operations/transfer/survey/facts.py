"""Turns a repository's build files, README and folders into a few sentences, each with its source."""

import os
import re
import textwrap
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from memory_skill.operations.transfer.survey.manifests import PACKAGES, Manifest, read_manifests, read_text

# An entry has to fit a 900-character brief beside others.
MAX_PURPOSE = 240
MAX_NAME = 80
MAX_LISTED = 12
# Deep enough for apps/web and packages/core, without walking a large tree.
APP_DEPTH = 2
_README_HEAD = 20_000  # characters; the opening paragraph comes well before

# What a list of commands is said to be for, by the words in them.
_USES = {
    "set up": "install|sync",
    "build": "build|all",
    "test": "test|pytest|tox",
    "check": "check|lint|typecheck",
}
_GENERATED = {"node_modules", "vendor", "venv", "target", "dist", "build", "__pycache__"}
_NOT_APPS = {"test", "tests", "testdata", "fixtures", "examples", "third_party"}


class Fact(NamedTuple):
    text: str
    source: str
    context: str | None = None
    is_risk: bool = False


class Survey(NamedTuple):
    facts: list[Fact]
    unreadable: list[str]


def survey(root: Path, name: str | None = None, *, ignore: tuple[Path, ...] = ()) -> Survey:
    """Read the project's basics. `name` overrides the build files', and the layout leaves out `ignore`."""
    manifests, unreadable = read_manifests(root)
    facts = [
        _identity(root, name, manifests),
        *map(_commands, manifests),
        _layout(root, ignore),
        _app_roots(root),
        _broken_git(root),
    ]
    return Survey([fact for fact in facts if fact], unreadable)


def _identity(root: Path, name: str | None, manifests: list[Manifest]) -> Fact | None:
    named = next((m for m in manifests if m.name), Manifest(""))
    described = next((m for m in manifests if m.purpose.strip()), None)
    purpose, source = (described.purpose, described.file) if described else _readme(root)
    if not (name or named.name or purpose):
        return None
    languages = " and ".join(dict.fromkeys(m.language for m in manifests if m.language))
    text = f"This project is {' '.join((name or named.name or root.name).split())[:MAX_NAME]}"
    text += f", written in {languages}." if languages else "."
    # Unlike `shorten`, `wrap` also cuts text without spaces, as Chinese is.
    if lines := textwrap.wrap(" ".join(purpose.split()), MAX_PURPOSE):
        text += f" {lines[0]}{'…' if lines[1:] else ''}"
    return Fact(text, source or named.file or "install --name")


def _readme(root: Path) -> tuple[str, str]:
    """Return the README's first paragraph of prose, past any badges, and the file's name."""
    from markdown_it import MarkdownIt

    for path in sorted(root.glob("[Rr][Ee][Aa][Dd][Mm][Ee].md")):
        text = re.sub(r"\A---\n.*?\n---\n", "", read_text(path)[:_README_HEAD], flags=re.DOTALL)
        tokens = MarkdownIt().parse(text)
        for opening, inline in pairwise(tokens):
            if opening.type == "heading_open" and opening.tag != "h1":
                break  # what follows is about installing or using it
            if opening.type != "paragraph_open" or opening.hidden:
                continue
            parts = [t for t in inline.children or [] if t.type in ("text", "code_inline", "softbreak")]
            prose = "".join(part.content if part.type != "softbreak" else " " for part in parts).strip()
            if re.search(r"\w", prose):
                return prose, path.name
    return "", ""


def _commands(manifest: Manifest) -> Fact | None:
    if not manifest.commands:
        return None
    listed = ", ".join(f"`{command}`" for command in manifest.commands)
    uses = [use for use, words in _USES.items() if re.search(rf"\b(?:{words})\b", listed)]
    purpose = " and ".join(filter(None, (", ".join(uses[:-1]), *uses[-1:]))) or "work on it"
    return Fact(f"Commands to {purpose}, going by {manifest.file}: {listed}.", manifest.file, "tooling")


def _subfolders(folder: Path) -> list[Path]:
    if not os.access(folder, os.R_OK | os.X_OK):
        return []
    return [
        path
        for path in sorted(folder.iterdir())
        if not path.is_symlink() and path.is_dir() and path.name.isprintable()
        if not path.name.startswith(".") and not path.name.endswith(".egg-info")
        if path.name not in _GENERATED
    ]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    return ", ".join(names[:MAX_LISTED]) + more


def _layout(root: Path, ignore: tuple[Path, ...]) -> Fact | None:
    names = [f"`{path.name}/`" for path in _subfolders(root) if path not in ignore]
    return Fact(f"Layout: the top-level folders are {_some(names)}.", "folder listing") if names else None


def _app_roots(root: Path) -> Fact | None:
    apps, level = [], [root]
    for _ in range(APP_DEPTH + 1):
        for folder in level:
            if files := [name for name in PACKAGES if os.path.isfile(folder / name)]:
                apps.append(f"`{folder.relative_to(root).as_posix()}/` ({', '.join(files)})")
        level = [path for folder in level for path in _subfolders(folder) if path.name not in _NOT_APPS]
    if not apps or (len(apps) == 1 and apps[0].startswith("`./`")):
        return None
    if len(apps) == 1:
        return Fact(f"The app's root is {apps[0]}: run its commands there.", "folder listing", "tooling")
    text = f"There are several app roots, so check which one a command is for: {_some(apps)}."
    return Fact(text, "folder listing", "tooling")


def _broken_git(root: Path) -> Fact | None:
    git = root / ".git"
    if git.is_file():
        target = read_text(git).removeprefix("gitdir:").strip()
        fault = (
            "" if git.is_symlink() or os.path.exists(root / target / "HEAD") else "points at no repository"
        )
    elif git.is_dir():
        missing = [name for name in ("HEAD", "objects", "refs") if not (git / name).exists()]
        fault = f"lacks {', '.join(missing)}" if missing else ""
    else:
        return None
    if not fault:
        return None
    text = f"Git is broken here: .git {fault}, so git commands fail or act on an enclosing repository."
    return Fact(text, ".git", "tooling", is_risk=True)
