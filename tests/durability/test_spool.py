"""A sandbox where neither the user scope nor the cache can be written."""

import os
import stat

import pytest
from faults import Child, read_only, unprivileged

from memory_skill import Memory
from memory_skill.errors import MemorySkillWarning, SecretError, StoreError

from support import new_repository, snapshot, texts, write

VALUE = "".join(reversed("7Qz2mX9vLk4pWd8s"))


@pytest.fixture
def sandboxed(home):
    def run(work):
        with read_only(home):
            before = snapshot(home)
            ended = unprivileged(work)
            assert snapshot(home) == before
        return ended

    return run


@pytest.fixture
def temp(tmp_path):
    return tmp_path / "tmp"


def spooled(temp):
    return [data for name, data in snapshot(temp).items() if name.endswith(".md")]


@pytest.mark.parametrize("earlier", [[], ["An earlier lesson."]])
def test_a_write_waits_is_recalled_and_moves_in_later(earlier, memory, sandboxed, user_folder, temp):
    for text in earlier:
        memory.remember(text)
    saved = sandboxed(lambda: memory.remember("The worker stalled.")).result()
    assert saved.status == "spooled"
    (hit,) = sandboxed(lambda: list(memory.recall("worker stalled"))).result()
    assert hit.entry.id == saved.entry.id and "spooled" in hit.entry.marks
    assert sandboxed(lambda: memory.remember("The worker stalled.")).result().status == "duplicate"
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in temp.iterdir()] == [0o700]

    memory.remember("Outside again.")
    assert texts(memory.list()) == ["Outside again.", "The worker stalled.", *earlier]
    assert saved.entry.id in (user_folder / "experiences.md").read_text() and not spooled(temp)


def test_corrections_wait_in_order(memory, sandboxed):
    old = memory.remember("The port is 5432.").entry
    new = sandboxed(lambda: memory.remember("The port is 5433.", supersedes=old.id)).result().entry
    sandboxed(lambda: memory.retract(new.id, "There is no port.")).result()
    assert sandboxed(memory.list).result() == []
    memory.curate()
    assert {entry.id: entry.status for entry in memory.list(all=True)} == {
        old.id: "superseded",
        new.id: "retracted",
    }


def test_forgetting_in_the_sandbox_hides_at_once_and_erases_later(memory, sandboxed, tmp_path, temp):
    stored = memory.remember("Bluebottle is stored.").entry
    waiting = sandboxed(lambda: memory.remember("Bluebottle is waiting.")).result().entry
    forgotten = sandboxed(lambda: memory.forget(stored.id, waiting.id)).result()
    assert forgotten.status == "spooled" and forgotten.pending == [stored.id]
    assert sandboxed(memory.list).result() == [] and b"Bluebottle" not in b"".join(spooled(temp))
    memory.remember("Outside again.")
    assert not [name for name, data in snapshot(tmp_path).items() if b"bluebottle" in data.lower()]


def test_a_promotion_from_the_sandbox_is_shown_once(memory, sandboxed):
    entry = memory.remember("Worth sharing.").entry
    sandboxed(lambda: memory.promote(entry.id)).result()
    assert [each.scope for each in sandboxed(memory.list).result()] == ["project"]
    memory.curate()
    assert [each.scope for each in memory.list(all=True)] == ["project"]


def test_a_promotion_into_a_read_only_project_leaves_the_entry(memory, repo):
    entry = memory.remember("Worth sharing.").entry
    with read_only(repo):
        assert isinstance(unprivileged(lambda: memory.promote(entry.id)).error, StoreError)
    assert memory.list() == [entry]


def test_sandboxed_writers_do_not_lose_each_others_writes(memory, sandboxed):
    def race():
        children = [Child(lambda n=n: memory.remember(f"Lesson {n % 4}.").status) for n in range(8)]
        return sorted(child.wait().result() for child in children)

    assert sandboxed(race).result() == ["duplicate"] * 4 + ["spooled"] * 4
    memory.curate()
    assert sorted(texts(memory.list())) == [f"Lesson {n}." for n in range(4)]


def test_the_gate_runs_before_spooling(memory, sandboxed, repo, temp):
    write(repo / ".env", f"API_TOKEN={VALUE}\n")
    assert isinstance(sandboxed(lambda: memory.remember(f"Use {VALUE}")).error, SecretError)
    assert not spooled(temp)


def test_a_change_that_is_refused_later_is_set_aside(memory, sandboxed, repo, temp, user_folder):
    sandboxed(lambda: (memory.remember(f"Use {VALUE}"), memory.remember("Harmless."))).result()
    write(repo / ".env", f"API_TOKEN={VALUE}\n")
    with pytest.warns(MemorySkillWarning, match="set aside"):
        memory.remember("Outside again.")
    assert texts(memory.list()) == ["Outside again.", "Harmless."]
    assert [VALUE.encode() in data for data in spooled(temp)] == [True]
    assert VALUE.encode() not in b"".join(snapshot(user_folder).values())


def test_a_change_goes_only_to_the_store_that_it_was_meant_for(memory, sandboxed, tmp_path):
    sandboxed(lambda: memory.remember("For the usual home.")).result()
    other = Memory(new_repository(tmp_path / "other"), home=tmp_path / "other-home")
    other.remember("For the other home.")
    assert texts(other.list()) == ["For the other home."]
    assert texts(memory.list()) == ["For the usual home."]


@pytest.mark.parametrize("fault", ["writable by others", "in the repository"])
def test_a_spool_that_others_could_have_filled_is_not_read(fault, memory, sandboxed, repo, temp, monkeypatch):
    sandboxed(lambda: memory.remember("Planted.")).result()
    if fault == "writable by others":
        next(temp.iterdir()).chmod(0o777)
    else:
        os.rename(temp, repo / "tmp")
        monkeypatch.setenv("TMPDIR", str(repo / "tmp"))
    memory.remember("Mine.")
    assert texts(memory.list()) == ["Mine."]
