"""Clones of one local bare repository, each with an author and a user scope of its own."""

import subprocess

from memory_skill import Memory

from support import commit_all, git, new_repository, texts, write

WORKER = """\
import time

HEARTBEAT = 600


def run(job):
    started = time.time()
    job.start(heartbeat=HEARTBEAT)
    return time.time() - started


def stop(job):
    job.cancel()
"""


class Clone:
    def __init__(self, folder):
        self.folder = folder
        self.memory = Memory(folder, folder.with_name(f"{folder.name}-home"))

    def git(self, *arguments):
        return git(self.folder, *arguments)

    def fails(self, *arguments):
        return subprocess.run(["git", "-C", self.folder, *arguments], capture_output=True).returncode != 0

    def commit(self, message="Change"):
        commit_all(self.folder, message)

    def learn(self, text, **fields):
        """Remember in the project, and commit."""
        entry = self.memory.remember(text, scope="project", **fields).entry
        self.commit(f"Remember {entry.id}")
        return entry.id

    def branch(self, name, start="main"):
        self.git("switch", "--quiet", "--no-track", "--create", name, start)

    def switch(self, name):
        self.git("switch", "--quiet", name)

    def live(self):
        return sorted(texts(self.memory.list(scope="project")))

    def holds(self, words):
        return any(words in path.read_text() for path in self.folder.rglob("*.md"))


class Team:
    def __init__(self, folder):
        self.folder = folder
        self.origin = folder / "origin.git"
        git(new_repository(folder / "seed"), "clone", "--quiet", "--bare", ".", self.origin)

    def clone(self, name, *options, attributes=True):
        """Without `attributes`, git merges as GitHub does: it ignores `merge=union`."""
        git(self.folder, "clone", "--quiet", *options, self.origin.as_uri(), name)
        clone = Clone(self.folder / name)
        clone.git("config", "user.name", name)
        clone.git("config", "user.email", f"{name}@example.invalid")
        if not attributes:
            write(clone.folder / ".git/info/attributes", "* merge=text\n")
        return clone
