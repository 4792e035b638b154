"""A large file is spliced without being parsed. The result must be what parsing all of it gives."""

import datetime
import random
import shutil

import pytest

from memory_skill import Memory
from memory_skill.store import fold, splice

from support import write

FIRST = datetime.date(2026, 1, 1)
ODD_LINES = ["\nSome prose.\n", "\n## Beliefs\n", "<!-- a note -->", "```", "<!--", "* Another marker.", "-"]
TAILS = ["", "", "\n  A second line.", "\n\n  - nested\n  - points", "\n  ```\n  - code\n  ```", "\n"]


def day(age):
    return str(FIRST - datetime.timedelta(age))


def large_file(rng, *, odd):
    bullets = [
        f"- **{day(n // 2)}** Step {n} of the long build is slow again.{rng.choice(TAILS)}"
        for n in range(400)
    ]
    if odd:
        bullets.insert(rng.randrange(400), rng.choice(ODD_LINES))
    head = "## Experiences\n\n<!-- markdownlint-disable -->\n<!-- prettier-ignore -->\n"
    return (head + "\n".join(bullets) + rng.choice(["\n", ""])).replace("\n", rng.choice(["\n", "\r\n"]))


def outcome(home, text, ages, cache):
    """The file after adding entries of these ages, and the entries as the index has them and as it would."""
    file = write(home / "experiences.md", text)
    memory = Memory(home=home)
    changes = [
        {"text": f"New lesson {n}, on *_odd_* [marks].", "date": day(age)} for n, age in enumerate(ages)
    ]
    memory.list()
    memory.apply({"changes": changes})
    followed = [(entry.text, memory.show(entry.id).line) for entry in memory.list()[::40]], memory.list()
    shutil.rmtree(cache)
    assert followed == ([(e.text, memory.show(e.id).line) for e in memory.list()[::40]], memory.list())
    lines = file.read_bytes().splitlines(keepends=True)  # only a whole parse protects a later list too
    return [line.partition(b"<!-- id:")[0] for line in lines if b"prettier-ignore" not in line]


@pytest.mark.parametrize("seed", range(12))
def test_splicing_gives_the_file_and_the_index_that_a_whole_parse_would(tmp_path, home, monkeypatch, seed):
    rng, spliced = random.Random(seed), []
    text, is_odd = large_file(rng, odd=seed >= 8), seed >= 8
    age = (-1, 10, 100, 150, 199, 500)[seed % 6] if seed < 6 else rng.randrange(200)
    ages = [age, age + 60] if seed == 7 else [age] * rng.choice([1, 2])
    monkeypatch.setattr(fold, "splice", lambda *given: spliced.append(splice.splice(*given)) or spliced[-1])
    quick = outcome(tmp_path / "quick", text, ages, home / ".cache")
    monkeypatch.setattr(fold, "splice", lambda *given: None)
    assert quick == outcome(tmp_path / "whole", text, ages, home / ".cache")
    assert is_odd or any(spliced) is (seed != 7)
