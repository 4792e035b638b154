"""Clones of one local bare repository, each with an author and a user scope of its own."""

import re
import subprocess

from memory_skill import Memory
from memory_skill.hosts.doctor import doctor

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

    def through(self, *arguments):
        """Run a git command that merges, with `doctor --fix` at each conflict. Returns how many it met."""
        stops = 0
        while self.fails("-c", "core.editor=true", *arguments):
            stops += 1
            assert stops < 50 and self.git("ls-files", "--unmerged"), self.git("status")
            assert "conflict" in {finding.check for finding in doctor(self.memory, fix=False)}
            doctor(self.memory, fix=True)
            assert not self.git("ls-files", "--unmerged")
            is_rebase = (self.folder / ".git/rebase-merge").exists()
            arguments = ("rebase", "--continue") if is_rebase else ("commit", "--allow-empty", "--no-edit")
        return stops

    def edit(self, old, new, *, whole_line=False):
        """Change the memory folder's files by hand, and commit."""
        for path in (self.folder / "memory").rglob("*.md"):
            pattern = re.escape(old) + (".*" if whole_line else "")
            write(path, re.sub(pattern, lambda _: new, path.read_text()))
        self.commit("Edit")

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
        """Without `attributes`, git merges as GitHub does: by lines, whatever the attributes say."""
        git(self.folder, "clone", "--quiet", *options, self.origin.as_uri(), name)
        clone = Clone(self.folder / name)
        clone.git("config", "user.name", name)
        clone.git("config", "user.email", f"{name}@example.invalid")
        if not attributes:
            write(clone.folder / ".git/info/attributes", "* merge=text\n")
        return clone
