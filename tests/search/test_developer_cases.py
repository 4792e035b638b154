"""Floors for ranking and for silence, on a store of a first week's size."""

import json
from pathlib import Path

import pytest

from support import texts

CASES = json.loads(Path(__file__).with_name("developer_cases.json").read_bytes())
ENTRIES, RELEVANT, UNRELATED = CASES["entries"], CASES["relevant"], CASES["unrelated"]


@pytest.fixture
def young(memory):
    memory.apply({"changes": [{"text": text} for text in ENTRIES.values()]})
    return memory


def test_each_prompt_finds_its_entry_first(young):
    assert {prompt: texts(young.recall(prompt, 1)) for prompt in RELEVANT} == {
        prompt: [ENTRIES[name]] for prompt, name in RELEVANT.items()
    }


def test_the_floor_keeps_nine_in_ten_relevant_prompts(young):
    missed = [p for p, name in RELEVANT.items() if ENTRIES[name] not in texts(young.recall(p, floor=True))]

    assert len(missed) <= len(RELEVANT) / 10, missed


def test_the_floor_silences_nine_in_ten_unrelated_prompts(young):
    answered = [prompt for prompt in UNRELATED if young.recall(prompt, floor=True)]

    assert len(answered) <= len(UNRELATED) / 10, answered


def test_the_floor_lets_little_through_beside_the_right_entry(young):
    shown = [(name, text) for p, name in RELEVANT.items() for text in texts(young.recall(p, floor=True))]

    assert len([text for name, text in shown if text != ENTRIES[name]]) <= len(RELEVANT) / 5


def test_one_sentence_of_a_long_prompt_is_enough(young):
    chatter = ". ".join(UNRELATED[5:16]) + ". "

    assert young.recall(chatter, floor=True) == []
    assert texts(young.recall(chatter + "Also, why do the integration tests hang?", floor=True)) == [
        ENTRIES["redis"]
    ]


@pytest.mark.parametrize("size", [1, 2, 3, 10])
def test_a_tiny_store_answers_and_stays_silent(memory, store, size):
    store(*list(ENTRIES.values())[:size])

    assert texts(memory.recall("why do the integration tests hang?", floor=True)) == [ENTRIES["redis"]]
    assert memory.recall("add a test for the empty string", floor=True) == []
