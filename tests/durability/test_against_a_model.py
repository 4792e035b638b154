"""Random sequences of operations, beside a model that is one dictionary."""

import shutil
import tempfile
import warnings
from pathlib import Path

import pytest
from faults import THOROUGH
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from memory_skill import Memory
from memory_skill.errors import ConflictError, MemorySkillWarning

from support import snapshot, write

SCOPES = st.sampled_from(["user", "project"])
SECTIONS = st.sampled_from(["experiences", "world_knowledge", "beliefs"])
SHAPES = st.sampled_from(
    ["{}", "[debug] {}", "{}\n\n## Beliefs\n- more", "{} (confidence: 0.1)", "```\n{}\n```"]
)
PICKS = st.integers(0, 99)


def with_entries(step):
    return precondition(lambda self: self.entries)(step)


class Stores(RuleBasedStateMachine):
    def __init__(self, template):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.repo = shutil.copytree(template, self.folder / "shop")
        self.memory = Memory(self.repo, self.folder / "home")
        self.entries = {}  # id: scope, text, status, pinned
        self.count = 0
        self.on_branch = False
        self.old_files = {}

    def new_text(self, shape="{}"):
        self.count += 1
        return shape.format(f"Lesson-{self.count}-end")

    def pick(self, number):
        id = list(self.entries)[number % len(self.entries)]
        return id, self.entries[id]

    def add(self, entry, scope, text, pinned=False):
        self.entries[entry.id] = {"scope": scope, "text": text, "status": "live", "pinned": pinned}

    def refuses_if_dead(self, model, call):
        if model["status"] == "live":
            return call()
        with pytest.raises(ConflictError):
            call()
        return None

    @rule(scope=SCOPES, section=SECTIONS, shape=SHAPES, date=st.sampled_from([None, "2020-01-01"]))
    def remember(self, scope, section, shape, date):
        text = self.new_text(shape)
        self.add(self.memory.remember(text, scope=scope, section=section, date=date).entry, scope, text)

    @rule(section=SECTIONS, marker=st.sampled_from("-*"))
    def type_by_hand(self, section, marker):
        path, text = self.repo / "memory" / f"{section}.md", self.new_text()
        write(path, (path.read_bytes() if path.exists() else b"") + f"\n{marker} {text}".encode())
        self.add(*self.memory.match(text), "project", text)

    @with_entries
    @rule(number=PICKS)
    def repeat(self, number):
        id, model = self.pick(number)
        if model["status"] == "live":
            section = self.memory.get(id).section
            saved = self.memory.remember(model["text"].upper(), scope=model["scope"], section=section)
            assert (saved.status, saved.entry.id) == ("duplicate", id)

    @with_entries
    @rule(number=PICKS, shape=SHAPES)
    def supersede(self, number, shape):
        (id, model), text = self.pick(number), self.new_text(shape)
        if saved := self.refuses_if_dead(
            model, lambda: self.memory.remember(text, scope=model["scope"], supersedes=id)
        ):
            model["status"] = "superseded"
            self.add(saved.entry, model["scope"], text, model["pinned"])

    @with_entries
    @rule(number=PICKS)
    def retract(self, number):
        id, model = self.pick(number)
        if model["status"] == "live":
            self.memory.retract(id, "It was wrong.")
            model["status"] = "retracted"

    @with_entries
    @rule(number=PICKS)
    def pin_or_unpin(self, number):
        id, model = self.pick(number)
        change = {"action": "retag", "id": id, "pin": not model["pinned"]}
        if self.refuses_if_dead(
            model, lambda: self.memory.apply({"scope": model["scope"], "changes": [change]})
        ):
            model["pinned"] = not model["pinned"]

    @with_entries
    @rule(number=PICKS)
    def promote(self, number):
        id, model = self.pick(number)
        if promoted := self.refuses_if_dead(model, lambda: self.memory.promote(id)):
            self.entries[promoted.entry.id] = self.entries.pop(id) | {"scope": "project"}

    @with_entries
    @rule(number=PICKS)
    def forget(self, number):
        id, _ = self.pick(number)
        self.memory.forget(id, now=True)
        mark = next(word for word in self.entries.pop(id)["text"].split() if word.startswith("Lesson"))
        assert not [name for name, data in snapshot(self.folder).items() if mark.encode() in data]

    @rule()
    def curate(self):
        self.memory.curate()
        assert not self.memory.curate(check=True).stale

    @rule()
    def switch_branch(self):
        self.on_branch = not self.on_branch
        write(self.repo / ".git" / "HEAD", f"ref: refs/heads/{'topic' if self.on_branch else 'main'}\n")

    @rule()
    def merge_brings_old_lines_back(self):
        """Each time, the project's lines of the time before return, as a fragment of another clone's."""
        for data in self.old_files.values():
            self.count += 1
            write(self.repo / "memory" / "pending" / f"{self.count}.md", data)
        paths = (self.repo / "memory").rglob("*.md")
        self.old_files = {p: data for p in paths if (data := p.read_bytes()).startswith(b"<!-- memory-skill")}

    @rule()
    def delete_the_index(self):
        shutil.rmtree(Path.home() / ".cache", ignore_errors=True)

    @invariant()
    def agrees_with_the_model(self):
        found = self.memory.list(all=True)
        fields = ("scope", "text", "status", "pinned")
        assert {entry.id: {name: getattr(entry, name) for name in fields} for entry in found} == self.entries
        assert len(found) == len(self.entries)


def test_random_sequences_agree_with_the_model(memory, repo):
    shutil.rmtree(repo / ".git" / "hooks", ignore_errors=True)
    chosen = settings(
        max_examples=80 if THOROUGH else 12,
        stateful_step_count=40,
        derandomize=True,
        phases=list(Phase) if THOROUGH else [Phase.generate],  # shrinking a failure takes minutes
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    with warnings.catch_warnings(action="error", category=MemorySkillWarning):
        warnings.filterwarnings(
            "ignore", "This is not the default branch|The entry now exists on this branch"
        )
        run_state_machine_as_test(lambda: Stores(repo), settings=chosen)
