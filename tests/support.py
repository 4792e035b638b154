"""What tests share: real git, the command in this process or in its own, and a look at files."""

import contextlib
import io
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from memory_skill.cli import app

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "memory_skill"]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments, stdin=""):
    """Run the command in this process, which is quick."""
    out, err, real_stdin = io.StringIO(), io.StringIO(), sys.stdin
    sys.stdin = io.TextIOWrapper(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin))
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = app.run([str(argument) for argument in arguments])
    finally:
        sys.stdin = real_stdin
    return Ran(status, out.getvalue(), err.getvalue())


def process(*arguments, stdin="", **options):
    """Run the command as a process of its own."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run([*COMMAND, *map(str, arguments)], input=data, capture_output=True, **options)
    return Ran(done.returncode, done.stdout.decode(), done.stderr.decode())


def git(folder, *arguments):
    done = subprocess.run(["git", "-C", folder, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def commit_all(folder, message="Change"):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)


def new_repository(folder):
    """A repository on `main`, whose first commit is unlike any other's."""
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet")
    commit_all(folder, f"Start {folder}")
    return folder


def write(path, content):
    """Write exactly these bytes, or this text as UTF-8."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def snapshot(folder):
    """Every file under a folder with its bytes, git's own aside."""
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def texts(found):
    """The texts of entries or hits."""
    return [getattr(each, "entry", each).text for each in found]


def wait_for(condition):
    """Wait for another process to make a condition true, and fail if it never does."""
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)
