"""Every test gets a home, a cache, a temp folder and a git identity of its own."""

import importlib
import os
import tempfile

import pytest

from memory_skill import Memory

from support import new_repository

HOST_VARIABLES = (
    "MEMORY_SKILL_",
    "CLAUDE",
    "CODEX_",
    "COPILOT_",
    "OPENCODE",
    "CURSOR_",
    "GEMINI_",
    "GPTME_",
    "GIT_",
    "XDG_",
    "HF_HOME",  # with the next, where a downloaded model would be found
    "HF_HUB_CACHE",
)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(HOST_VARIABLES):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    for folder in (home, tmp_path / "tmp", tmp_path / "elsewhere"):
        folder.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.chdir(tmp_path / "elsewhere")
    return home


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """A repository on its default branch, as the working folder."""
    folder = new_repository(tmp_path / "shop")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def memory(repo):
    return Memory(repo)


@pytest.fixture
def user_folder(home):
    return home / ".agents" / "memory"


@pytest.fixture
def framework():
    """Imports an optional package. Without it a test is skipped, except in CI, where it fails."""
    return importlib.import_module if os.environ.get("CI") else pytest.importorskip
