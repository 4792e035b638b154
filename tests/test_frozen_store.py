"""Every later version opens what format 1 stored. Never change the files in `frozen/`: add another store."""

import datetime
import json
import shutil
from pathlib import Path

import pytest

from memory_skill import Memory
from memory_skill.output.data import to_data

from support import texts

FROZEN = Path(__file__).with_name("frozen") / "format-1"
EXPECTED = [json.loads(line) for line in (FROZEN / "entries.jsonl").read_bytes().splitlines()]


@pytest.fixture
def frozen(tmp_path):
    shutil.copytree(FROZEN, tmp_path / "frozen")
    return Memory(tmp_path / "frozen/project", tmp_path / "frozen/user", today=datetime.date(2026, 6, 1))


def read(memory, names):
    return {entry.id: {name: to_data(entry)[name] for name in names} for entry in memory.list(all=True)}


def expected(names):
    return {entry["id"]: {name: entry[name] for name in names} for entry in EXPECTED}


def test_it_opens_whole(frozen):
    assert read(frozen, EXPECTED[0]) == expected(EXPECTED[0])
    assert frozen.validate() == []
    assert frozen.tags().contexts[-1][:2] == ("perf", "Speed and memory use.")
    assert [member.name for member in frozen.members()] == ["tester"]


def test_its_anchors_still_tell_when_code_changes(frozen, tmp_path):
    def stale():
        return [entry.text for entry in frozen.list(scope="project") if "stale" in entry.marks]

    assert stale() == []
    (tmp_path / "frozen/project/rabbit.conf").write_text("heartbeat = 30\n")
    assert stale() == ["The heartbeat is 600 seconds."]


def test_it_survives_a_write_and_a_curate(frozen):
    kept = [name for name in EXPECTED[0] if name != "reason"]  # archiving notes what replaced an entry

    added = frozen.remember("Written by a later version.", scope="project").entry
    frozen.curate()

    after = read(frozen, kept)
    assert after.pop(added.id)["text"] == added.text
    assert after == expected(kept)
    assert "The heartbeat is 600 seconds." in texts(frozen.recall("heartbeat"))
