"""Five clones change memory at random on branches, and a host that ignores `merge=union` lands them."""

import random

from support import texts

SEED = 7
OPERATIONS = 200
SUBJECTS = ["worker", "queue", "cache", "billing"]
SECTIONS = ["experiences", "experiences", "world_knowledge", "beliefs"]


class Changes:
    """What must hold: texts that were added, ended and forgotten. Each text is one entry's alone."""

    def __init__(self):
        self.added, self.ended, self.forgotten = set(), set(), set()

    def take(self, other):
        for name, found in vars(other).items():
            getattr(self, name).update(found)

    def live(self):
        return sorted(self.added - self.ended)


def written(clone):
    """The live entries, without the summaries that reflect makes of them."""
    entries = clone.memory.list(scope="project", section=SECTIONS)
    return sorted(entries, key=lambda entry: entry.text)


def act(rng, clone, number):
    known, subject = written(clone), rng.choice(SUBJECTS)
    action = rng.choice(["remember"] * 5 + ["supersede", "supersede", "reflect", "reflect", "forget"])
    action = action if known else "remember"
    text = f"Lesson {number:03} is about the {subject}." + rng.choice(["", "", "\n\n```sh\nmake test\n```"])
    old = rng.choice(known[:8]) if known else None  # few, so that two clones often pick the same
    if action == "remember":
        clone.memory.remember(text, scope="project", section=rng.choice(SECTIONS), entities=subject)
    elif action == "supersede":
        clone.memory.remember(text, scope="project", supersedes=old.id)
    elif action == "forget":
        clone.memory.forget(old.id)
        clone.changes.forgotten.add(old.text)
    else:
        reflect(rng, clone, known)
    clone.changes.added.update([text] if action in ("remember", "supersede") else [])
    clone.changes.ended.update([old.text] if action in ("supersede", "forget") else [])
    clone.commit(f"{action} {number}")


def reflect(rng, clone, known):
    beliefs, lessons = ([e for e in known if e.section == name] for name in ("beliefs", "experiences"))
    changes = []
    if beliefs and lessons:
        changes = [
            {"action": "reinforce", "id": rng.choice(beliefs).id, "evidence": [rng.choice(lessons).id]}
        ]
    clone.memory.reflect(scope="project", plan={"scope": "project", "changes": changes})


def land(rng, host, clone):
    """Any conflict fails the git command, and so the test."""
    host.git("fetch", "--quiet", clone.folder, "+work:incoming")
    how = rng.choice(["merge", "squash", "rebase"])
    if how == "rebase":
        host.git("rebase", "--quiet", "main", "incoming")
        host.switch("main")
    host.git("merge", "--quiet", "--no-edit", *(["--squash"] if how == "squash" else []), "incoming")
    host.commit("Land")
    host.changes.take(clone.changes)
    assert texts(written(host)) == host.changes.live()
    if rng.random() < 0.6:
        curate(host)
    host.git("push", "--quiet")
    clone.git("fetch", "--quiet")
    clone.git(*rng.choice([("reset", "--hard"), ("merge", "--no-edit")]), "origin/main")


def curate(host):
    host.memory.curate(scope="project")
    host.commit("Curate")
    assert texts(written(host)) == host.changes.live()
    assert [text for text in host.changes.forgotten if host.holds(text.partition(" is ")[0])] == []


def test_nothing_conflicts_is_lost_or_comes_back_and_all_recall_the_same(team):
    rng = random.Random(SEED)
    host, *clones = (team.clone(name, attributes=False) for name in ("host", *"abcde"))
    host.changes = Changes()
    for clone in clones:
        clone.changes = Changes()
        clone.branch("work")

    for number in range(OPERATIONS):
        clone = rng.choice(clones)
        act(rng, clone, number)
        if rng.random() < 0.15:
            land(rng, host, clone)
    for clone in clones:
        land(rng, host, clone)
    curate(host)
    host.git("push", "--quiet")

    assert len(host.changes.live()) > 50
    assert len(host.changes.forgotten) > 5
    assert {finding.kind for finding in host.memory.check()} == {"disputed"}
    for clone in clones:
        clone.git("pull", "--quiet", "--no-rebase", "--no-edit", "origin", "main")
    for query in (*SUBJECTS, "make test"):
        first, *others = (each.memory.recall(query, k=10) for each in (host, *clones))
        assert len(first) == 10
        assert all([hit.entry for hit in other] == [hit.entry for hit in first] for other in others)
