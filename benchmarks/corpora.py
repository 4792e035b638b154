"""The public data sets, as stores of entries with questions whose right answers are known."""

import csv
import json
import re
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

QUERY_WORDS = 200
ANSWERABLE = (1, 2, 3, 4)  # LoCoMo's fifth category is questions that have no answer


class Item(NamedTuple):
    """One entry to store. It is a right answer to a question that wants one of its `keys`."""

    text: str
    keys: frozenset[str]
    date: str | None = None
    entities: tuple[str, ...] = ()


class Question(NamedTuple):
    text: str
    wanted: frozenset[str]
    own_key: str | None = None  # the item that the question was made from, which does not count


class Corpus(NamedTuple):
    """One store."""

    items: list[Item]
    questions: list[Question]


def locomo_turns(path: Path) -> list[Corpus]:
    return [Corpus(_turns(sample), _questions(sample)) for sample in json.loads(path.read_bytes())]


def locomo_observations(path: Path) -> list[Corpus]:
    return [Corpus(_observations(sample), _questions(sample)) for sample in json.loads(path.read_bytes())]


def hadoop(bugs: Path, duplicates: Path, *, long: bool) -> Corpus:
    """One store of all titles. Each bug that has a duplicate asks for it."""
    reports = {report["Issue id"]: report for report in _rows(bugs)}
    links: dict[str, set[str]] = defaultdict(set)
    for link in _rows(duplicates):
        bug = link["Issue id"]
        for other in re.findall(r"\d+", link["Duplicate id"]):
            if bug != other and bug in reports and other in reports:
                links[bug].add(other)
                links[other].add(bug)
    questions = []
    for bug, others in links.items():
        text = reports[bug]["Summary"] + (" " + reports[bug]["Description"] if long else "")
        questions.append(Question(" ".join(text.split()[:QUERY_WORDS]), frozenset(others), bug))
    return Corpus([Item(report["Summary"], frozenset([bug])) for bug, report in reports.items()], questions)


def hadoop_descriptions(bugs: Path) -> Corpus:
    """The same store. Every eighth description asks for its own title: a long prompt with one right entry."""
    reports = _rows(bugs)
    items = [Item(report["Summary"], frozenset([report["Issue id"]])) for report in reports]
    questions = [
        Question(" ".join(report["Description"].split()[:QUERY_WORDS]), frozenset([report["Issue id"]]))
        for report in reports[4::8]
        if len(report["Description"].split()) >= 8
    ]
    return Corpus(items, questions)


def hadoop_reports(bugs: Path) -> list[str]:
    """Return the longer descriptions, as someone might paste them."""
    texts = (report["Description"] for report in _rows(bugs))
    return [text for text in texts if len(text.split()) > QUERY_WORDS / 2]


def hadoop_words(bugs: Path) -> list[str]:
    """All the descriptions, as one run of words."""
    return [word for report in _rows(bugs) for word in report["Description"].split()]


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _sessions(sample: Any) -> list[tuple[str, str]]:
    """Each session's name and date."""
    talk = sample["conversation"]
    names = [name for name in talk if re.fullmatch(r"session_\d+", name)]
    return [
        (name, datetime.strptime(talk[f"{name}_date_time"].split(" on ")[1], "%d %B, %Y").date().isoformat())
        for name in names
    ]


def _turns(sample: Any) -> list[Item]:
    return [
        Item(f"{turn['speaker']}: {turn['text']}", frozenset([turn["dia_id"]]), date, (turn["speaker"],))
        for name, date in _sessions(sample)
        for turn in sample["conversation"][name]
    ]


def _observations(sample: Any) -> list[Item]:
    return [
        Item(text, _turn_ids(evidence), date, (speaker,))
        for name, date in _sessions(sample)
        for speaker, observed in sample["observation"][f"{name}_observation"].items()
        for text, evidence in observed
    ]


def _questions(sample: Any) -> list[Question]:
    return [
        Question(asked["question"], _turn_ids(asked["evidence"]))
        for asked in sample["qa"]
        if asked["category"] in ANSWERABLE and asked["evidence"]
    ]


def _turn_ids(evidence: str | list[str]) -> frozenset[str]:
    return frozenset(re.findall(r"D\d+:\d+", str(evidence)))
