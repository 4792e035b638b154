"""The package as people install it, used from outside the checkout."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from support import ROOT, commit_all, git, new_repository


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """The working tree, as a repository of its own."""
    folder = new_repository(tmp_path / "source")
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    commit_all(folder)
    return folder


def check_install(requirement, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--quiet", requirement)
    command = tmp_path / "venv/bin/memory-skill"

    run(command, "remember", "The tests hang without redis.")

    assert "The tests hang without redis." in run(command, "recall", "hanging test")
    assert "Wrote 1 entry" in run(command, "view")


def test_the_wheel_holds_the_skill_and_works(source, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("markdown_memory_skill-*.whl")

    expected = [
        "py.typed",
        "skill/SKILL.md",
        *(f"skill/ref/{page.name}" for page in (ROOT / "ref").iterdir()),
    ]
    assert {f"memory_skill/{name}" for name in expected} <= set(zipfile.ZipFile(wheel).namelist())
    check_install(wheel, tmp_path)


def test_it_installs_from_a_git_url(source, tmp_path):
    check_install(f"git+{source.as_uri()}", tmp_path)
