"""Holding a diff to the roster on its base, so that a change cannot grant itself the right to be made.

It compares the memory before and after, so an edit by hand is caught like a command. A change is put
down to the git author of the commit that made it, or to the caller while it is uncommitted.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from memory_skill.index.view import View
from memory_skill.model import CONTEXTS, FORGOTTEN, PROJECT, SECTIONS, Entry, Filter, Problem
from memory_skill.operations.diagnose.check.history import Base, memory_paths, workspace_at
from memory_skill.results.team import Member
from memory_skill.store import git
from memory_skill.workspace.workspace import Workspace
from memory_skill.write import roster as rosters
from memory_skill.write.roster import Roster

ROSTER = "roster"


class State(NamedTuple):
    """The project's memory at one moment."""

    entries: dict[str, Entry]
    roster: Roster
    paths: list[str]  # of the memory's folder and master

    @classmethod
    def of(cls, workspace: Workspace) -> "State":
        store = workspace.store(PROJECT)
        entries = View([workspace.index(store)]).entries(Filter((*SECTIONS, CONTEXTS, FORGOTTEN), dead=True))
        roster = rosters.read_roster(store, strict=False)  # one broken line must not lift the others
        return cls({entry.id: entry for entry in entries}, roster, memory_paths(workspace))


def breaches(workspace: Workspace, base: Base) -> Iterator[Problem]:
    """Yield each change since the base that its author had no right to make."""
    with workspace_at(workspace, base.tip, only=rosters.FOLDER) as past:
        roster = rosters.read_roster(past.store(PROJECT), strict=False)
    if not roster.members:
        return
    history = _History(workspace, base)
    before, now = history.at(base.fork), State.of(workspace)
    for entry in before.entries.values():
        if fate := _fate(entry, now):
            person = history.author_of(partial(_fate, entry))
            if objection := roster.objection(person, entry):
                yield Problem(ROSTER, f"{entry.id} was {fate}, but {objection}", id=entry.id)
    folder = str(workspace.store(PROJECT).folder / rosters.FOLDER)
    for member in sorted({*before.roster.members} ^ {*now.roster.members}):
        person = history.author_of(partial(_is_listed, member, member in now.roster.members))
        if not _may_change(roster, person, member, added=member in now.roster.members):
            change = "added" if member in now.roster.members else "removed"
            yield Problem(ROSTER, f"{person.name} {change} {member.line()}, which takes an admin", folder)


def _fate(entry: Entry, state: State) -> str | None:
    """Say what has been done to the entry that takes the right to end it."""
    now = state.entries.get(entry.id)
    if entry.status == FORGOTTEN or now == entry:
        return None
    if now is None:
        return "deleted"
    if now.status == FORGOTTEN or (entry.live and not now.live):
        return now.status
    if now.text.split() != entry.text.split():
        return "reworded"
    return "given another author" if now.author != entry.author else None


def _is_listed(member: Member, wanted: bool, state: State) -> bool:
    return (member in state.roster.members) == wanted


def _may_change(roster: Roster, person: Member, member: Member, *, added: bool) -> bool:
    if roster.is_admin(person) or not any(each.admin for each in roster.members):
        return True
    is_own = Roster([member]).find(person) is not None
    takes_a_place = roster.find(member) not in (None, roster.find(person))
    return is_own and not (added and (member.admin or takes_a_place))


class _History:
    def __init__(self, workspace: Workspace, base: Base) -> None:
        self.workspace = workspace
        self.base = base
        self._states: dict[str, State] = {}
        self._log = cache(self._read_log)

    def at(self, commit: str) -> State:
        if commit not in self._states:
            with workspace_at(self.workspace, commit) as past:
                self._states[commit] = State.of(past)
        return self._states[commit]

    def author_of(self, holds: Callable[[State], object]) -> Member:
        """Return who made this true: the author of the newest commit for whose parents it was not."""
        if not holds(self.at("HEAD")):
            merging = self._log("--no-walk", "--ignore-missing", "MERGE_HEAD")
            if not (merging and holds(self.at("MERGE_HEAD"))):
                return rosters.caller(self.workspace)
        paths = map(git.literal, self.at(self.base.fork).paths)
        span = ("--ignore-missing", "HEAD", "MERGE_HEAD", f"^{self.base.fork}")
        for commit, parents, person in self._log("--full-history", "--topo-order", *span, "--", *paths):
            if holds(self.at(commit)) and not any(holds(self.at(parent)) for parent in parents):
                return person
        return self._log("-1", "HEAD")[0][2]

    def _read_log(self, *arguments: str) -> list[tuple[str, list[str], Member]]:
        listed = git.ask(self.workspace.root, "log", "--format=%H%x00%P%x00%an%x00%ae", *arguments)
        rows = (line.split("\0") for line in listed.split("\n") if line)
        return [(commit, parents.split(), Member(name, email)) for commit, parents, name, email in rows]
