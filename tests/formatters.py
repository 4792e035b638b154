"""The real Markdown formatters. `.ci/run` installs those that are not Python's."""

import os
import shutil
import subprocess

import pytest

FORMATTERS = ["prettier", "prettier wrap", "markdownlint", "mdformat", "mdformat wrap", "mdformat gfm"]
_COMMANDS = {
    "prettier": ["prettier", "--write"],
    "prettier wrap": ["prettier", "--prose-wrap=always", "--print-width=50", "--write"],
    "markdownlint": ["markdownlint", "--fix"],
}
_MDFORMAT = {
    "mdformat": {},
    "mdformat wrap": {"options": {"wrap": 50}},
    "mdformat gfm": {"extensions": ["gfm"]},
}


def is_installed(name):
    """In CI a missing formatter is a failure, so there it counts as installed."""
    return name in _MDFORMAT or bool(shutil.which(_COMMANDS[name][0]) or os.environ.get("CI"))


def reformat(folder, name):
    """Run a formatter on every Markdown file under the folder."""
    paths = sorted(folder.rglob("*.md"))
    if not is_installed(name):
        pytest.skip(f"needs {name} on PATH")
    if name in _MDFORMAT:
        import mdformat

        for path in paths:
            mdformat.file(path, **_MDFORMAT[name])
    else:
        done = subprocess.run([*_COMMANDS[name], *paths], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0 or (name == "markdownlint" and " MD0" in done.stderr), done.stderr
