"""When `remember` says that a reflect is due, and that a reflect clears it."""

from memory_skill import Memory

from support import cli, new_repository, write

FIVE = "5 or more experiences since the last reflect"


def due(memory, name, **more):
    return memory.remember(f"Lesson {name}.", **{"entities": [], **more}).reflect_due


def test_five_experiences_since_the_last_reflect(on):
    assert [due(on(0), name) for name in "abcde"] == [[], [], [], [], [FIVE]]
    on(0).reflect()
    assert due(on(0), "todo", kind="todo") == due(on(0), "fact", section="world") == []
    assert [due(on(0), name) for name in "fg"] + [due(on(1), name) for name in "hi"] == [[]] * 4
    assert due(on(1), "backdated", date="2025-03-01") == [FIVE]


def test_each_project_counts_its_own(memory, tmp_path):
    other = Memory(new_repository(tmp_path / "other"))
    memory.reflect()
    assert [due(other, name) for name in "abcde"][-1] == [FIVE]
    assert due(memory, "f") == []
    memory.reflect()
    assert due(other, "g") == [FIVE]


def test_a_belief_that_is_unreviewed_for_two_weeks(on, belief):
    assert due(on(13), "a") == []
    assert due(on(14), "b") == ["a belief is unreviewed for 14 days"]
    on(14).reflect()
    assert due(on(27), "c") == []
    assert due(on(28), "d") == ["a belief is unreviewed for 14 days"]


def test_two_weak_beliefs(memory):
    assert due(memory, "a", section="beliefs", confidence=0.25) == []
    assert due(memory, "b", section="beliefs", confidence=0.3) == []
    assert due(memory, "c", section="beliefs", confidence=0.25) == ["2 beliefs are under 0.3"]
    memory.reflect()
    assert due(memory, "d") == []
    assert due(memory, "e", section="beliefs", confidence=0.25) == ["3 beliefs are under 0.3"]


def test_a_missing_summary_in_either_scope(memory):
    assert [due(memory, name, entities="redis") for name in "abc"] == [
        [],
        [],
        ["a summary is missing for redis"],
    ]
    memory.reflect()
    assert due(memory, "d", entities="redis") == []
    plan = {"scope": "project", "changes": [{"text": f"Shared {n}.", "entities": "kafka"} for n in "abc"]}
    assert memory.apply(plan).reflect_due == ["a summary is missing for kafka (--scope project)"]


def test_a_reflect_clears_it_where_the_state_folder_cannot_be_written(memory, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(write(tmp_path / "a-file", "")))
    assert [due(memory, name) for name in "abcde"][-1] == [FIVE]
    assert f"Reflect is due: {FIVE}." in cli("remember", "One more.").out
    memory.reflect()
    assert due(memory, "f") == []


def test_no_summary_is_asked_for_that_a_reflect_would_not_write(memory):
    doubted = {"section": "beliefs", "confidence": 0.4, "entities": "redis"}
    assert [due(memory, name, **doubted) for name in "abcd"] == [[]] * 4
