import datetime

import pytest

from memory_skill import Memory


@pytest.fixture
def memory(repo):
    """On a fixed Wednesday."""
    return Memory(repo, today=datetime.date(2026, 11, 18))


@pytest.fixture
def store(memory):
    """Store texts or a plan's changes in one write, by default each from a session of its own."""

    def store(*given, scope="user"):
        changes = [{"text": one} if isinstance(one, str) else one for one in given]
        changes = [{"session": f"session {n}", **change} for n, change in enumerate(changes)]
        return [outcome.entry for outcome in memory.apply({"scope": scope, "changes": changes}).results]

    return store
