"""Every test gets a home, a cache, a temp folder and a git identity of its own."""

import os
import tempfile

import pytest

HOST_VARIABLES = ("MEMORY_SKILL_", "CLAUDE", "CODEX_", "CURSOR_", "GEMINI_", "GPTME_", "GIT_", "XDG_")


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
