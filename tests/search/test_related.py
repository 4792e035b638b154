import pytest

from memory_skill import Memory

from support import new_repository, texts


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Postgres listens on port 5432.", "Postgres listens on port 5433."),
        ("Use pnpm.", "Do not use pnpm."),
        ("Deploy to staging.", "Deploy to production."),
        ("The API uses REST.", "The API uses GraphQL now, not REST, since the mobile team asked for it."),
        ("数据库端口是5432", "数据库端口是5433"),
    ],
)
def test_a_near_twin_is_stored_and_pointed_out(memory, old, new):
    for text in (old, "Releases are cut on Tuesdays."):
        memory.remember(text)

    saved = memory.remember(new)

    assert (saved.status, texts(saved.related)) == ("added", [old])


def test_sharing_a_subject_is_not_enough(memory):
    memory.remember("Postgres listens on port 5432.")

    assert list(memory.remember("Postgres vacuums the orders table every night.").related) == []
    assert list(memory.remember("It is what it is.").related) == []


def test_dead_entries_and_other_projects_are_left_out(memory, tmp_path):
    memory.retract(memory.remember("Postgres listens on port 5431.").entry.id, "wrong")
    Memory(new_repository(tmp_path / "blog")).remember("Postgres listens on port 5432.")

    assert list(memory.remember("Postgres listens on port 5433.").related) == []
