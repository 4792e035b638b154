"""A name, a purpose and the usual commands, from each kind of build file.

A command is listed only where the file gives evidence for it: a wrong one costs more than a missing one.
"""

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from memory_skill.text import decode

# Script and target names that mean the same thing in every project.
TASKS = ("build", "test", "check", "lint", "typecheck", "format", "fmt", "dev", "start", "run")

# Real build files are a few kilobytes. This keeps a generated or hostile one from stalling the install.
MAX_BYTES = 1_000_000


class Manifest(NamedTuple):
    file: str
    language: str = ""
    name: str = ""
    purpose: str = ""
    commands: tuple[str, ...] = ()


def read_text(path: Path) -> str:
    """Return a file's text. A link is not followed: in a clone it could point at any file of the person's."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as stream:
        return decode(stream.read(MAX_BYTES)).replace("\r\n", "\n")


def _get(data: Any, *keys: str, like: Any) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, type(like)) else like


def _python(path: Path, text: str) -> Manifest:
    data = tomllib.loads(text)
    about = _get(data, "project", like={}) or _get(data, "tool", "poetry", like={})
    manager = next((tool for tool in ("uv", "poetry", "pdm") if (path.parent / f"{tool}.lock").exists()), "")
    commands = []
    if manager:
        commands.append("uv sync" if manager == "uv" else f"{manager} install")
    elif about:
        commands.append("pip install -e .")
    if "build-system" in data:
        commands.append(f"{manager} build" if manager else "python -m build")
    # A tool counts when it has settings or is a dependency, not when the description mentions it.
    named = repr((data | {"project": None}, _dependencies(about)))
    for tool, command in (("pytest", "pytest"), ("ruff", "ruff check ."), ("tox", "tox")):
        if re.search(rf"""['"]{tool}\b""", named):
            commands.append(f"{manager} run {command}" if manager else command)
    return Manifest(path.name, "Python", *_name_and_purpose(about), tuple(commands))


def _dependencies(about: dict[str, Any]) -> list[Any]:
    return [value for key, value in about.items() if key.endswith("dependencies")]


def _node(path: Path, text: str) -> Manifest:
    data = json.loads(text)
    locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
    declared = _get(data, "packageManager", like="").partition("@")[0]
    locked = next((tool for lock, tool in locks.items() if (path.parent / lock).exists()), "npm")
    manager = declared if declared in ("npm", *locks.values()) else locked
    scripts = _get(data, "scripts", like={})
    # `npm init` writes a test script that only fails.
    tasks = [task for task in TASKS if task in scripts and "no test specified" not in str(scripts[task])]
    commands = (f"{manager} install", *(f"{manager} run {task}" for task in tasks))
    language = "TypeScript" if (path.parent / "tsconfig.json").exists() else "JavaScript"
    return Manifest(path.name, language, *_name_and_purpose(data), commands)


def _rust(path: Path, text: str) -> Manifest:
    data = tomllib.loads(text)
    flag = " --workspace" if "workspace" in data else ""
    commands = (f"cargo build{flag}", f"cargo test{flag}")
    return Manifest(path.name, "Rust", *_name_and_purpose(data.get("package")), commands)


def _go(path: Path, text: str) -> Manifest:
    module = re.search(r'^module\s+"?([^\s"]+)', text, re.MULTILINE)
    return Manifest(path.name, "Go", module[1] if module else "", "", ("go build ./...", "go test ./..."))


def _make(path: Path, text: str) -> Manifest:
    rules = re.findall(r"^(\w[\w .-]*)::?(?![:=])", text, re.MULTILINE)
    targets = {target for rule in rules for target in rule.split()}
    return Manifest(path.name, commands=tuple(f"make {task}" for task in ("all", *TASKS) if task in targets))


def _name_and_purpose(table: Any) -> tuple[str, str]:
    return _get(table, "name", like=""), _get(table, "description", like="")


PACKAGES: dict[str, Callable[[Path, str], Manifest]] = {
    "pyproject.toml": _python,
    "package.json": _node,
    "Cargo.toml": _rust,
    "go.mod": _go,
}
READERS = PACKAGES | dict.fromkeys(("GNUmakefile", "Makefile", "makefile"), _make)


def read_manifests(folder: Path) -> tuple[list[Manifest], list[str]]:
    """Return the build files of a folder, and a line about each that could not be read."""
    manifests, unreadable = [], []
    names = {path.name for path in folder.iterdir()}  # exact names, also where case does not matter
    for name in (name for name in READERS if name in names):
        try:
            if text := read_text(folder / name):
                manifests.append(READERS[name](folder / name, text))
        except (OSError, ValueError, RecursionError) as error:
            unreadable.append(f"{name} was not scanned: {getattr(error, 'strerror', error)}")
    return manifests, unreadable
