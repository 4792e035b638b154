"""A problem as a GitHub Actions annotation, which a pull request shows beside the line."""

import re
from pathlib import Path

from memory_skill.model import Problem
from memory_skill.store.git import Repository


def annotation(problem: Problem) -> str:
    path = Path(problem.file)
    if repository := Repository.around(path.parent):
        path = path.relative_to(repository.root)
    properties = {"file": path.as_posix(), "line": problem.line, "title": f"memory-skill {problem.kind}"}
    written = ",".join(f"{name}={_escape(str(value), ':,')}" for name, value in properties.items() if value)
    return f"::error {written}::{_escape(problem.message)}"


def _escape(text: str, also: str = "") -> str:
    """Escape a text, so that it cannot start a workflow command of its own."""
    return re.sub(rf"[%\r\n{also}]", lambda match: f"%{ord(match[0]):02X}", text)
