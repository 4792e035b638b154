import pytest

from memory_skill import Memory

from support import write


@pytest.fixture
def memory(repo, monkeypatch):
    """These tests write thousands of times, so they tell it what it would ask git at each write."""
    monkeypatch.setenv("GIT_AUTHOR_NAME", "tester")
    write(repo / "memory-skill.config.json", '{"default_branch": "main"}')
    return Memory(repo)
