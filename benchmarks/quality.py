"""Recall@5 and silence, through the public API on real Markdown stores."""

import os
import random
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle
from pathlib import Path
from statistics import fmean

from benchmarks import baselines, corpora
from benchmarks.corpora import Corpus, Item, Question
from memory_skill import Memory

K = 5
SMALL_STORE = 20
SMALL_STORES = 5  # drawn from each corpus


class Stored:
    """A corpus as a store on disk."""

    def __init__(self, scratch: Path, corpus: Corpus) -> None:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        self.corpus = corpus
        self.memory = Memory(project=folder, home=folder / "user")
        changes = [{"text": i.text, "date": i.date, "entities": i.entities or None} for i in corpus.items]
        # A text that the gate takes for a secret is left out, and counts as a miss.
        verdicts = self.memory.gate({"changes": changes})
        passed = [at for at, verdict in enumerate(verdicts) if verdict.status != "refused"]
        applied = self.memory.apply({"changes": [changes[at] for at in passed]})
        self._items: dict[str, list[Item]] = {}  # a repeated text is stored once
        for at, outcome in zip(passed, applied.results, strict=True):
            self._items.setdefault(outcome.entry.id, []).append(corpus.items[at])

    def ask(self, question: Question, backend: str, *, floor: bool = False) -> list[Item]:
        hits = self.memory.recall(question.text, K + bool(question.own_key), backend=backend, floor=floor)
        if hits.backend != backend:
            sys.exit(f"The {backend} backend was not used: {hits.fallback}")
        return top(question, (item for hit in hits for item in self._items[hit.entry.id]))


def top(question: Question, ranked: Iterable[Item]) -> list[Item]:
    return [item for item in ranked if question.own_key not in item.keys][:K]


def share_found(question: Question, answers: list[Item]) -> float:
    return len(question.wanted & {key for item in answers for key in item.keys}) / len(question.wanted)


class Run:
    def __init__(
        self, scratch: Path, locomo: Path, bugs: Path, duplicates: Path, backends: list[str]
    ) -> None:
        os.environ["MEMORY_SKILL_CACHE"] = str(scratch / "cache")
        for name in ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_SESSION_ID"):
            os.environ.pop(name, None)  # or every entry would be from one session: this shell's
        self.scratch = scratch
        self.backends = backends
        self.turns = [Stored(scratch, corpus) for corpus in corpora.locomo_turns(locomo)]
        self.observations = [Stored(scratch, corpus) for corpus in corpora.locomo_observations(locomo)]
        self.titles = Stored(scratch, corpora.hadoop(bugs, duplicates, long=False))
        self.long = corpora.hadoop(bugs, duplicates, long=True).questions
        self.descriptions = corpora.hadoop_descriptions(bugs).questions

    def recall_table(self) -> list[list[str]]:
        sets = {
            "LoCoMo turns": [(store, store.corpus.questions) for store in self.turns],
            "LoCoMo observations": [(store, store.corpus.questions) for store in self.observations],
            "Hadoop titles": [(self.titles, self.titles.corpus.questions)],
            "Hadoop long queries": [(self.titles, self.long)],
            "Hadoop description to title": [(self.titles, self.descriptions)],
        }
        rows = [["Recall@5", "queries", "TF-IDF", "plain FTS5", *self.backends]]
        for name, stores in sets.items():
            columns = [list(_baseline(make, stores)) for make in (baselines.tfidf, baselines.fts5)]
            for backend in self.backends:
                columns.append(
                    [share_found(q, store.ask(q, backend)) for store, asked in stores for q in asked]
                )
            rows.append([name, str(len(columns[0])), *(f"{fmean(column):.3f}" for column in columns)])
        return rows

    def silence_table(self) -> list[list[str]]:
        chat = [question for store in self.turns for question in store.corpus.questions]
        first = self.observations[0]
        small = [Stored(self.scratch, part) for store in self.observations for part in _small(store.corpus)]
        sets = {
            "LoCoMo turns": [(s, s.corpus.questions, _others(s, self.turns)) for s in self.turns],
            "LoCoMo observations": [
                (s, s.corpus.questions, _others(s, self.observations)) for s in self.observations
            ],
            f"{SMALL_STORE} observations": [
                (
                    s,
                    s.corpus.questions,
                    _others(self.observations[at // SMALL_STORES], self.observations)[::3],
                )
                for at, s in enumerate(small)
            ],
            "Hadoop long queries": [(self.titles, self.long, chat)],
            "Question after a bug report": [
                (first, self._buried(first.corpus.questions), self._buried(_others(first, self.observations)))
            ],
        }
        rows = [
            ["Store", "backend", "relevant prompts answered", "right hits kept", "unrelated prompts silent"]
        ]
        for name, stores in sets.items():
            rows += [[name, backend, *_silence(stores, backend)] for backend in self.backends]
        return rows

    def _buried(self, questions: list[Question]) -> list[Question]:
        """Each question at the end of a long prompt about something else."""
        pairs = zip(cycle(self.long), questions)
        return [question._replace(text=f"{report.text}\n{question.text}") for report, question in pairs]


def _baseline(
    make: Callable[[list[str]], baselines.Ranker], stores: list[tuple[Stored, list[Question]]]
) -> Iterator[float]:
    for store, questions in stores:
        items = store.corpus.items
        rank = make([item.text for item in items])
        for question in questions:
            yield share_found(question, top(question, (items[at] for at in rank(question.text, K + 1))))


def _silence(stores: list[tuple[Stored, list[Question], list[Question]]], backend: str) -> list[str]:
    answered, kept, silent = [], [], []
    for store, relevant, unrelated in stores:
        for question in relevant:
            shown = store.ask(question, backend, floor=True)
            answered.append(bool(shown))
            if share_found(question, store.ask(question, backend)):
                kept.append(share_found(question, shown) > 0)
        silent += [not store.ask(question, backend, floor=True) for question in unrelated]
    return [f"{fmean(outcomes):.1%}" for outcomes in (answered, kept, silent)]


def _others(own: Stored, stores: list[Stored]) -> list[Question]:
    """Every fourth question about each other conversation."""
    return [question for store in stores if store is not own for question in store.corpus.questions[::4]]


def _small(corpus: Corpus) -> Iterator[Corpus]:
    """Stores of a first week's size, each with the questions that it can answer."""
    for seed in range(SMALL_STORES):
        chosen = sorted(random.Random(seed).sample(range(len(corpus.items)), SMALL_STORE))
        items = [corpus.items[at] for at in chosen]
        keys = {key for item in items for key in item.keys}
        yield Corpus(items, [question for question in corpus.questions if question.wanted <= keys])
