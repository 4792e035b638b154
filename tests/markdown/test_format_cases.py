"""Each file in cases/ beside what it means. People's stores rely on these, so no expectation may change."""

import json
from pathlib import Path

import pytest

from memory_skill.errors import FormatError
from memory_skill.markdown.document import Document
from memory_skill.markdown.edit import write_document
from memory_skill.model import EXPERIENCES, Entry

FOLDER = Path(__file__).parent / "cases"
CASES = sorted(path.stem for path in FOLDER.glob("*.md"))


def meaning(text):
    """In the order of the lines: each entry's fields that are not the default, and each problem."""
    document = Document(text, EXPERIENCES)
    found = [{"line": problem.line, "problem": problem.kind} for problem in document.problems]
    for item, entry, reading in document.readings():
        fields = {name: v for name, v in entry._asdict().items() if v != Entry._field_defaults.get(name)}
        found.append({"line": item.start + 1, **fields} | ({"notes": reading.notes} if reading.notes else {}))
    return json.loads(json.dumps(sorted(found, key=lambda each: each["line"])))


def case(name):
    return (FOLDER / f"{name}.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_case_means_what_is_expected(name, ending):
    expected = [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_bytes().splitlines()]
    assert meaning(case(name).replace("\n", ending)) == expected
    assert meaning(case(name).rstrip().replace("\n", ending)) == expected


@pytest.mark.parametrize("name", ["written", "escapes"])
def test_what_we_write_is_written_the_same_again(name):
    assert write_document(Document(case(name), EXPERIENCES).entries()) == case(name)


def test_a_newer_format_is_refused():
    with pytest.raises(FormatError, match=r"notes\.md is in format 2.*Upgrade"):
        Document("<!-- memory-skill format: 2 -->\n- Something.\n", EXPERIENCES, "notes.md")
