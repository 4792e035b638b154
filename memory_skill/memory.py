"""`Memory`, the library's one entry point. The command line and the MCP server are thin faces on it.

Each method imports its operation when it is called, and names its result through the package, which loads
it on first use. So a command pays for no more than it runs.
"""

import datetime
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO, TypeVar, Unpack

import memory_skill
from memory_skill.checks import check_count, checking_arguments
from memory_skill.errors import ConfigError, UsageError
from memory_skill.model import BOTH, PROJECT, USER, Entry, Names, Problem, Scope, WriteScope
from memory_skill.operations.chats.consent import follow_setting
from memory_skill.store.places import absolute
from memory_skill.workspace.running import in_workspace
from memory_skill.workspace.workspace import Workspace

T = TypeVar("T")

CHAT_BUDGET = 6000  # tokens; hosts cut a command's output not far above this


@checking_arguments
class Memory:
    """A person's memory, together with that of the project around a folder.

        memory = Memory()
        memory.remember("The e2e tests hang unless redis is running.")
        for hit in memory.recall("hanging tests"):
            print(hit.entry.id, hit.entry.text)

    An instance holds no open file: threads may share it, and it sees other processes' writes at once.
    An argument that takes several names takes a list, or one string with commas. Every failure that a
    caller can handle is a `MemorySkillError`, and what is only worth knowing a `MemorySkillWarning`.
    `memory_skill.to_json` turns any result into JSON's values.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] | None = None,
        home: str | os.PathLike[str] | None = None,
        *,
        today: datetime.date | None = None,
        author: str | None = None,
    ) -> None:
        """Name the folders to work on. Nothing is read or made until a method is called.

        Args:
            project: The project's folder, or one inside it. Default: the working folder.
            home: The user scope's folder. Default: `MEMORY_SKILL_HOME`, else `~/.agents/memory`.
            today: A fixed date, for replaying history.
            author: Whom to credit, in place of git's `user.name`. A program with many end users gives
                each of them a `home` and an `author`.
        """
        self._start = absolute(project or ".")
        self._home = absolute(home) if home else None
        self._today = today.isoformat()[:10] if today else None
        # A blank email, or the roster would know an end user by the git email of whoever runs the program.
        self._environ = {"GIT_AUTHOR_NAME": author, "GIT_AUTHOR_EMAIL": " "} if author else {}

    def _run(
        self, operation: Callable[[Workspace], T], *, use_roots: bool = True, personal: bool = False
    ) -> T:
        """Run an operation. One that may be `personal` goes on without a project whose files are broken."""

        def run(workspace: Workspace) -> T:
            follow_setting(workspace)  # `chats` may have been turned off in an editor
            return operation(workspace)

        return in_workspace(
            run,
            self._start,
            self._home,
            environ=self._environ,
            today=self._today,
            use_roots=use_roots,
            needs_project=not personal,
        )

    # Everyday

    def remember(
        self,
        text: str,
        *,
        section: str | None = None,
        scope: WriteScope = USER,
        entities: Names = None,
        context: str | None = None,
        outcome: str | None = None,
        evidence: Names = None,
        causes: Names = None,
        caused_by: Names = None,
        enables: Names = None,
        prevents: Names = None,
        confidence: float | str | None = None,
        sources: int | None = None,
        date: str | datetime.date | None = None,
        files: Names = None,
        kind: str | None = None,
        topic: str | None = None,
        tags: Mapping[str, str] | None = None,
        pin: bool | None = None,
        is_global: bool = False,
        supersedes: Names = None,
        title: str | None = None,
        when: Names = None,
        before: Names = None,
        expires: str | datetime.date | None = None,
        derived_from: Names = None,
        agent: str | None = None,
        session: str | None = None,
    ) -> "memory_skill.Saved":
        """Store a text exactly as given: by default an experience, for you alone, tied to this project.

        A true repeat is no error: its status is "duplicate", and the entry is the existing one. Raises
        `RefusedError` for a secret or a text past the limit.

        Args:
            text: What to remember. It should stand alone: what happened, and why.
            section: "experiences" (the default), "world_knowledge", "beliefs", "reflections" or
                "entity_summaries".
            scope: "user", or "project" for everyone who clones the repository.
            entities: What it is about. Suggested from the text if left out.
            context: The kind of work, such as "debug" or "preference". `tags()` lists them.
            outcome: "success", "failure", "mixed" or "unknown".
            evidence: Where it can be checked: a CI run, a commit, a ticket.
            causes: Entities that this causes.
            caused_by: Entities that cause this.
            enables: Entities that this enables.
            prevents: Entities that this prevents.
            confidence: From 0 to 1.
            sources: How many sources agree.
            date: When it happened, if not today.
            files: The paths, globs or `path:10-24` that it is about. It is marked stale when they change.
            kind: For open work: "todo", "risk", "thread" or "checkpoint".
            topic: A subject that groups entries.
            tags: Any other names and values.
            pin: Show it whole at the start of every session, as a standing rule.
            is_global: It applies in every project.
            supersedes: The ids of the entries that it corrects. They stay in the history.
            title: Its line in the contents list. Default: the start of the text.
            when: Situations that should bring it back, in the words of a future request.
            before: Starts of commands, such as "git push". The hook holds such a command once, and shows it.
            expires: The last day on which it holds.
            derived_from: The ids of the entries that it rests on.
            agent: The agent to credit. Default: the host in whose shell this runs.
            session: The session that it was learned in.
        """
        given = {
            name: value for name, value in locals().items() if name not in ("self", "scope", "is_global")
        }
        from memory_skill.operations.entries.remember import remember

        return self._run(lambda w: remember(w, given, scope=scope, is_global=is_global), personal=True)

    def recall(
        self,
        query: str,
        k: int = 5,
        *,
        scope: Scope = BOTH,
        budget: int | None = None,
        floor: bool = False,
        explain: bool = False,
        backend: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        chats: bool = False,
        **filters: "Unpack[memory_skill.Filters]",
    ) -> "memory_skill.Results":
        """Search the entries, and return the best hits first.

        Args:
            query: A question, a few words or an error message.
            k: How many hits at most.
            scope: Which store: "user", "project" or "both".
            budget: The most tokens that the result may take as text.
            floor: Leave out all but the clearly relevant, as the prompt hook does. A score is then 1 or more.
            explain: Fill each hit's `why` with the parts of its score.
            backend: "auto", "lexical" or "semantic", which may download a model. Default: the setting.
            progress: Called with the number of entries embedded or chats indexed so far, and the total.
            chats: Search this project's past chats too. Their passages are in the result's `chats`, within
                what the entries leave of the budget. Of the filters, `agent`, `since` and `until` apply.
            **filters: Narrow the entries. `section` and `kind` take one or several, and `entity`, `context`,
                `topic`, `author`, `agent` and `branch` one name, in any case. `since` and `until` are the
                first and the last day. `pinned` keeps only pinned entries, `here` leaves out what was learned
                in other projects, and `all` adds the dead ones.
                `state` is that of the branch that an entry was learned on: "active" (not merged yet),
                "shipped" (merged, or the default one) or "conversation" (dropped, or there was none).
        """
        from memory_skill.arguments import read_filter
        from memory_skill.operations.read.recall import recall

        where = read_filter(filters)
        if chats and self._environ:
            raise UsageError("This machine's chats are not searched for another author. Leave out chats.")
        search: Callable[..., memory_skill.Results] = recall
        if chats:
            from memory_skill.operations.delivery.chat_recall import recall_with_chats

            search = recall_with_chats
        return self._run(
            lambda w: search(
                w,
                query,
                where,
                scope=scope,
                k=k,
                budget=budget,
                floor=floor,
                explain=explain,
                backend=backend,
                progress=progress,
            )
        )

    def get(self, id: str) -> Entry:
        """Return one entry, dead or alive. Raises `NotFoundError` if there is none.

        Args:
            id: An entry's id, or the start of it.
        """
        return self._run(lambda w: w.view().find(id), personal=True)

    def show(
        self, name: str, *, scope: Scope = BOTH, budget: int = 2000
    ) -> "memory_skill.Detail | memory_skill.Digest":
        """Return an entry with its place and history, or all that is known about a subject.

        Args:
            name: An id, the start of one, an entity or a topic.
            scope: Which store: "user", "project" or "both".
            budget: The most tokens that the result may take as text.
        """
        from memory_skill.operations.read.show import show

        return self._run(lambda w: show(w, name, scope, budget))

    def digest(
        self, *, scope: Scope = BOTH, last: int = 10, days: int | None = None, budget: int = 2000
    ) -> "memory_skill.Digest":
        """Return the strongest entries of each section, then the latest experiences, failures first.

        Args:
            scope: Which store: "user", "project" or "both".
            last: How many experiences.
            days: Only the experiences of this many days.
            budget: The most tokens that the result may take as text.
        """
        from memory_skill.operations.read.show import digest

        return self._run(lambda w: digest(w, scope, last=last, days=days, budget=budget))

    def context_for(self, prompt: str, *, seen: set[str] | None = None) -> str:
        """Return the text that the prompt hook would add: fenced, within 4,000 bytes, most often empty.

        Args:
            prompt: What the person typed.
            seen: A set that you keep for one conversation, empty at first. It is updated, so that an entry
                does not come twice.
        """
        from memory_skill.operations.delivery.prompt_context import Shown, prompt_context

        return self._run(lambda w: prompt_context(w, prompt, Shown(seen)))

    def tools(self) -> list[Callable[..., str]]:
        """Return plain functions that a model can call, the same that the MCP server serves.

        They are `brief`, `recall`, `show`, `remember`, `resolve`, `apply`, `reflect`, `promote`, `forget` and
        `curate`. Each is typed and documented, and returns masked text, an error's too.
        """
        from memory_skill.tools.functions import tools

        return list(tools(self).values())

    # Correcting and sharing

    def retract(self, id: str, reason: str) -> "memory_skill.Retracted":
        """Record that an entry was wrong. To say what is right instead, remember with `supersedes`.

        Args:
            id: An entry's id, or the start of it.
            reason: Why it was wrong.
        """
        from memory_skill.operations.entries.retract import retract

        return self._run(lambda w: retract(w, id, reason), personal=True)

    def pin(self, id: str, on: bool = True) -> "memory_skill.Pinned":
        """Make an entry a standing rule, which every session and subagent is shown whole.

        Args:
            id: An entry's id, or the start of it.
            on: False unpins it.
        """
        from memory_skill.operations.entries.pin import pin

        return self._run(lambda w: pin(w, id, on=bool(on)), personal=True)

    def match(self, text: str, *, scope: Scope = BOTH) -> list[Entry]:
        """Return the entries, dead ones too, that hold every word of a text: the candidates for `forget`.

        Args:
            text: The words to look for.
            scope: Which store: "user", "project" or "both".
        """
        from memory_skill.operations.entries.forget import candidates

        return self._run(lambda w: candidates(w, text, scope), personal=scope == USER)

    def forget(
        self, *ids: str | Sequence[str], scope: Scope = BOTH, now: bool = False
    ) -> "memory_skill.Forgotten":
        """Erase entries from every file of ours, for good. The result says where a copy may be left.

        Args:
            *ids: Their ids, or lists of them.
            scope: The store outside which nothing is touched: "user", "project" or "both".
            now: On a branch a project entry is only hidden until the next fold. This removes its text at
                once.
        """
        from memory_skill.operations.entries.forget import forget

        named = [id for given in ids for id in ([given] if isinstance(given, str) else given)]
        return self._run(lambda w: forget(w, named, scope, now=now), personal=True)

    def promote(self, id: str, *, keep: bool = False, force: bool = False) -> "memory_skill.Promoted":
        """Move an entry from the user scope to the project, where it gets a new id.

        Args:
            id: An entry's id, or the start of it.
            keep: Copy it, and keep the personal one.
            force: Promote it though it looks personal.
        """
        from memory_skill.operations.entries.promote import promote

        return self._run(lambda w: promote(w, id, keep=keep, force=force))

    def gate(
        self, plan: "memory_skill.Plan | Sequence[memory_skill.Change]"
    ) -> "list[memory_skill.Screened]":
        """Try each change of a plan without writing, and return its verdict with the live entries near it.

        Args:
            plan: The changes, as a `Plan` or a bare list.
        """
        from memory_skill.operations.entries.plan import gate, read_plan

        return self._run(lambda w: gate(w, read_plan(plan)))

    def apply(self, plan: "memory_skill.Plan | Sequence[memory_skill.Change]") -> "memory_skill.Applied":
        """Commit all the changes of a plan, or none. Applying it again changes nothing.

        A plan whose `session` is a past chat marks that chat as mined.

        Args:
            plan: The changes, as a `Plan` or a bare list.
        """
        from memory_skill.operations.entries.mining import apply
        from memory_skill.operations.entries.plan import read_plan

        return self._run(lambda w: apply(w, read_plan(plan)), personal=True)

    # Working state

    def brief(self, *, scope: Scope = BOTH, characters: int | None = None) -> "memory_skill.Brief":
        """Return what a session should start with: standing rules, where work stands and the contents list.

        Args:
            scope: Which store: "user", "project" or "both".
            characters: A cap on the whole. Default: the setting `brief_characters`, if there is one.
        """
        from memory_skill.operations.delivery.brief import brief

        return self._run(lambda w: brief(w, scope, characters))

    def handoff(self, *, scope: Scope = BOTH) -> "memory_skill.Handoff":
        """Return all open work, and the best of the rest, for whoever works here next.

        Args:
            scope: Which store: "user", "project" or "both".
        """
        from memory_skill.operations.working.handoff import handoff

        return self._run(lambda w: handoff(w, scope))

    def track(
        self,
        kind: str,
        text: str,
        *,
        scope: WriteScope | None = None,
        severity: str | None = None,
        status: str | None = None,
        section: str | None = None,
        context: str | None = None,
        outcome: str | None = None,
        evidence: Names = None,
        confidence: float | str | None = None,
        entities: Names = None,
        files: Names = None,
        supersedes: Names = None,
        pin: bool | None = None,
        agent: str | None = None,
        title: str | None = None,
        when: Names = None,
        before: Names = None,
        expires: str | datetime.date | None = None,
    ) -> "memory_skill.Saved":
        """Store a piece of working state, and note it in the activity log.

        Args:
            kind: "decision", "todo", "risk", "thread", "fact", "checkpoint" or "log".
            text: What to store.
            scope: Default: the user's, or the project's where the setting `shared` is on.
            severity: Of a risk: "low", "medium", "high" or "critical".
            status: Of a fact: "confirmed", "probable" or "needs_validation".
            section: The section, if not the usual one for the kind.
            context: The kind of work, such as "debug" or "preference". `tags()` lists them.
            outcome: "success", "failure", "mixed" or "unknown".
            evidence: Where it can be checked: a CI run, a commit, a ticket.
            confidence: From 0 to 1.
            entities: What it is about. Suggested from the text if left out.
            files: The paths, globs or `path:10-24` that it is about. It is marked stale when they change.
            supersedes: The ids of the entries that it corrects. They stay in the history.
            pin: Show it whole at the start of every session, as a standing rule.
            agent: The agent to credit. Default: the host in whose shell this runs.
            title: Its line in the contents list. Default: the start of the text.
            when: Situations that should bring it back, in the words of a future request.
            before: Starts of commands before which it is shown, such as "git push".
            expires: The last day on which it holds.
        """
        given = {name: value for name, value in locals().items() if name not in ("self", "kind", "scope")}
        from memory_skill.operations.working.tracking import track

        return self._run(lambda w: track(w, kind, given, scope), personal=True)

    def resolve(
        self, id: str, note: str | None = None, *, kind: str | None = None, agent: str | None = None
    ) -> "memory_skill.Resolved":
        """Close a todo, risk, thread or checkpoint.

        Args:
            id: An entry's id, or the start of it.
            note: How it ended. It is stored as the experience that supersedes the entry.
            kind: Refuse an entry of another kind than this.
            agent: The agent to credit. Default: the host in whose shell this runs.
        """
        from memory_skill.operations.working.tracking import resolve

        return self._run(lambda w: resolve(w, id, kind=kind, note=note, agent=agent), personal=True)

    def activity(self, limit: int = 20) -> "list[memory_skill.Event]":
        """Return the newest lines of this project's activity log, oldest first.

        Args:
            limit: How many lines.
        """
        from memory_skill.operations.activity.activity import recent

        return self._run(lambda w: recent(w, limit))

    def compact(self, keep: int = 200) -> "memory_skill.Compacted":
        """Move the older lines of the activity log to its archive. No entry changes.

        Args:
            keep: How many lines stay.
        """
        from memory_skill.operations.activity.activity import compact

        return self._run(lambda w: compact(w, keep))

    def auto_capture(self, on: bool | None = None, *, scope: WriteScope = USER) -> "memory_skill.Capture":
        """Tell whether hooks log edits and commands, after turning that on or off.

        Args:
            on: Left out, nothing is changed.
            scope: Whose settings to change: "user" or "project". Either can turn it off.
        """
        from memory_skill.operations.activity.activity import auto_capture

        return self._run(lambda w: auto_capture(w, on, scope))

    # Reflection and upkeep

    def reflect(
        self,
        *,
        scope: Scope = USER,
        plan: "memory_skill.Verdicts | None" = None,
        judge: "Callable[[list[memory_skill.WorklistItem]], memory_skill.Verdicts | None] | None" = None,
        budget: int = 4000,
    ) -> "memory_skill.Reflected":
        """Retire weak beliefs, refresh summaries, curate, and list what needs judgement.

        Args:
            scope: Which store: "user", "project" or "both".
            plan: Verdicts on an earlier worklist. They are applied first: all, or none.
            judge: In place of a plan: given the worklist, unless that is empty, it returns the verdicts. No
                lock is held while it runs.
            budget: The most tokens that the worklist may take.
        """
        from memory_skill.operations.reflect.run import reflect

        if judge is not None and (plan is not None or not callable(judge)):
            raise UsageError("Give either a plan, or as judge a function that returns one.")
        first = self._run(lambda w: reflect(w, scope, plan, budget), personal=scope == USER)
        if judge is None or not first.worklist or not (verdicts := judge(first.worklist)):
            return first
        return self._run(lambda w: reflect(w, scope, verdicts, budget), personal=scope == USER).after(first)

    def maintenance_report(
        self,
        *,
        scope: Scope = BOTH,
        experience_days: int = 90,
        belief_days: int = 120,
        max_sources: int = 1,
        stable_days: int = 30,
        stable_sources: int = 3,
        limit: int = 20,
    ) -> "memory_skill.MaintenanceReport":
        """Return things to do, the most pressing first, each with its command. Nothing is changed.

        Args:
            scope: Which store: "user", "project" or "both".
            experience_days: An entry is unused once it is this many days old, and was not opened in them.
            belief_days: A belief is stale after this many days without support.
            max_sources: A fact that agents open is worth a check if it has no more sources than this.
            stable_days: A lesson that has held for this many days may be ready for the docs.
            stable_sources: How many sources it needs for that.
            limit: How many findings of each kind at most.
        """
        from memory_skill.operations.reflect.maintenance import Thresholds, maintenance_report

        thresholds = Thresholds(experience_days, belief_days, max_sources, stable_days, stable_sources)
        return self._run(lambda w: maintenance_report(w, scope, thresholds, limit), personal=scope == USER)

    def curate(
        self,
        *,
        scope: Scope = BOTH,
        max_world: int | None = None,
        max_beliefs: int | None = None,
        max_summaries: int | None = None,
        check: bool = False,
    ) -> "memory_skill.Curated":
        """Fold pending changes into the files, archive dead entries and write MEMORY.md afresh.

        Args:
            scope: Which store: "user", "project" or "both".
            max_world: How many facts MEMORY.md previews. The limit is kept in it for later writes.
            max_beliefs: The same for beliefs.
            max_summaries: The same for summaries.
            check: Change nothing, and only tell whether MEMORY.md is stale.
        """
        from memory_skill.operations.upkeep.curate import curate

        limits = {"max-world": max_world, "max-beliefs": max_beliefs, "max-summaries": max_summaries}
        return self._run(lambda w: curate(w, scope, limits, check=check), personal=scope == USER)

    def migrate(self, *, scope: Scope = BOTH) -> "list[memory_skill.Migrated]":
        """Split a MEMORY.md that holds the sections itself into section files, keeping a backup.

        Args:
            scope: Which store: "user", "project" or "both".
        """
        from memory_skill.operations.upkeep.migrate import migrate

        return self._run(lambda w: migrate(w, scope))

    def validate(self, *, scope: Scope = BOTH) -> list[Problem]:
        """Return each problem in the memory files, with its file and line.

        Args:
            scope: Which store: "user", "project" or "both".
        """
        from memory_skill.operations.upkeep.validate import validate

        return self._run(lambda w: validate(w, scope))

    # Overviews

    def view(
        self, out: str | os.PathLike[str] | TextIO | None = None, *, scope: Scope = BOTH
    ) -> "memory_skill.Page":
        """Write one self-contained HTML page of the entries.

        Args:
            out: The file to write, or an open text stream. Default: a file outside the project, which the
                browser can read and `forget` deletes.
            scope: "user", "both", or "project", which shows what a teammate sees.
        """
        from memory_skill.operations.read.page import write_page

        return self._run(lambda w: write_page(w, scope, out))

    def status(self) -> "memory_skill.Status":
        """Return how much each scope holds, the open work, the last session and the main settings."""
        from memory_skill.operations.diagnose.status import status

        return self._run(status)

    def roots(self) -> "memory_skill.Roots":
        """Return the folders that are in use, and why each is."""
        from memory_skill.operations.read.overview import roots

        return self._run(roots)

    def stats(self, *, scope: Scope = BOTH) -> "list[memory_skill.ScopeStats]":
        """Return how many entries, fragments and bytes each scope holds.

        Args:
            scope: Which store: "user", "project" or "both".
        """
        from memory_skill.operations.read.overview import stats

        return self._run(lambda w: stats(w, scope))

    def tags(self, *, scope: Scope = BOTH) -> "memory_skill.Tags":
        """Return the contexts, entities and topics in use, each with its number of entries.

        Args:
            scope: Which store: "user", "project" or "both".
        """
        from memory_skill.operations.read.overview import tags

        return self._run(lambda w: tags(w, scope), personal=True)

    def known_secrets(self) -> frozenset[str]:
        """Return the secret values of the project's .env files, which whoever shows an entry should mask."""
        return self._run(lambda workspace: workspace.known_secrets)

    # Code and team

    def verify(self, id: str, *, files: str | Sequence[str] | None = None) -> "memory_skill.Verified":
        """Confirm that an entry holds for today's code, so that it is no longer stale.

        Args:
            id: An entry's id, or the start of it.
            files: Citations to take the place of its own.
        """
        from memory_skill.operations.entries.verify import verify

        return self._run(lambda w: verify(w, id, files), personal=True)

    def areas(
        self, *names: str | os.PathLike[str], branch: bool = False, scope: Scope = BOTH
    ) -> "memory_skill.Area":
        """Return the entries, open work and docs about some part of the project.

        Args:
            *names: Paths, folders, globs, topics or entities.
            branch: Add what this branch changes, and what was learned on it.
            scope: Which store: "user", "project" or "both".
        """
        from memory_skill.operations.team.areas import areas

        return self._run(lambda w: areas(w, [os.fspath(name) for name in names], scope, branch=branch))

    def check(self, *, base: str | None = None, scope: Scope = BOTH) -> list[Problem]:
        """Return what should stop a commit: stale entries, disputes and faults in the files.

        Args:
            base: A git reference. Only what is new since HEAD left it is returned.
            scope: Which store: "user", "project" or "both".
        """
        from memory_skill.operations.diagnose.check.findings import check

        return self._run(lambda w: check(w, scope, base))

    def members(self) -> "list[memory_skill.Member]":
        """Return the project's roster. While it is empty, anyone may correct or remove any entry."""
        from memory_skill.write.roster import read_roster

        return self._run(lambda w: read_roster(w.store(PROJECT)).members)

    def join(self) -> "memory_skill.RosterChange":
        """Add your git identity to the roster. The first to join is its admin."""
        from memory_skill.operations.team.members import join

        return self._run(join)

    def add_member(self, name: str, *, email: str = "", admin: bool = False) -> "memory_skill.RosterChange":
        """Add someone to the roster. That takes an admin.

        Args:
            name: Their name, as git knows it.
            email: Their git email.
            admin: They may correct anyone's entries, and change the roster.
        """
        from memory_skill.operations.team.members import add_member

        return self._run(lambda w: add_member(w, name, email, admin))

    def remove_member(self, name: str) -> "memory_skill.RosterChange":
        """Take someone off the roster. Anyone may leave; removing another takes an admin.

        Args:
            name: Their name or email.
        """
        from memory_skill.operations.team.members import remove_member

        return self._run(lambda w: remove_member(w, name))

    def set_admin(self, name: str, admin: bool = True) -> "memory_skill.RosterChange":
        """Make a member an admin, or no longer one.

        Args:
            name: Their name or email.
            admin: False takes the right away.
        """
        from memory_skill.operations.team.members import set_admin

        return self._run(lambda w: set_admin(w, name, admin))

    def sync(self, remote: str | os.PathLike[str] | None = None) -> "memory_skill.Synced":
        """Exchange the user scope with a private git remote. Being offline is no error.

        Args:
            remote: Its address. It is needed the first time, and remembered.
        """
        from memory_skill.operations.team.sync import sync

        return self._run(lambda w: sync(w, None if remote is None else os.fspath(remote)), personal=True)

    # Importing and exporting

    def import_from(
        self,
        source: str | os.PathLike[str],
        *,
        scope: WriteScope | None = None,
        is_global: bool = False,
        dry_run: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> "memory_skill.Imported":
        """Add the memories in a file or folder, whose format is told by its shape. A repeat adds nothing.

        Args:
            source: The file or folder. It is never changed.
            scope: Default: the user's, but an export's entries go back to their own.
            is_global: The entries apply in every project.
            dry_run: Report what would change, and write nothing.
            progress: Called with the number done and the total.
        """
        from memory_skill.operations.transfer.importing import import_path

        path = Path(os.path.abspath(os.path.expanduser(source)))
        return self._run(
            lambda w: import_path(
                w, path, scope=scope, is_global=is_global, dry_run=dry_run, progress=progress
            ),
            use_roots=False,
            personal=True,
        )

    def importable(self) -> "list[memory_skill.ImportSource]":
        """Return the places where other tools keep memory of this project or this person."""
        from memory_skill.operations.transfer.importing import sources

        return self._run(sources, use_roots=False)

    def export(self, *, scope: Scope = BOTH, out: str | os.PathLike[str] | None = None) -> list[str]:
        """Return every entry, dead ones and tombstones too, as lines of JSON that `import_from` reads.

        Args:
            scope: Which store: "user", "project" or "both".
            out: A file to write the lines to as well.
        """
        from memory_skill.operations.transfer.export import export

        return self._run(lambda w: export(w, scope, Path(out).expanduser() if out else None))

    def export_to(self, out: str | os.PathLike[str] | TextIO, *, scope: Scope = BOTH) -> int:
        """Write the lines of `export` one at a time, as a large store needs. Returns how many.

        Args:
            out: A file's path, or a stream.
            scope: Which store: "user", "project" or "both".
        """
        from memory_skill.operations.transfer.export import export_to

        target = Path(out).expanduser() if isinstance(out, str | os.PathLike) else out
        return self._run(lambda w: export_to(w, scope, target))

    def scan(
        self, *, scope: WriteScope | None = None, name: str | None = None, dry_run: bool = False
    ) -> list[Entry]:
        """Record the project's name, purpose, commands and layout from its files, once.

        Returns the entries that were added.

        Args:
            scope: Default: the user's, or the project's where the setting `shared` is on.
            name: The name of the project, in place of the one in its build files.
            dry_run: Report what would change, and write nothing.
        """
        from memory_skill.operations.transfer.scan import scan

        return self._run(lambda workspace: scan(workspace, scope, name, dry_run=dry_run))

    # Past chats

    def recent_chats(
        self, *, days: int = 30, budget: int = CHAT_BUDGET, all_projects: bool = False
    ) -> "memory_skill.RecentChats":
        """Return what the person typed in this project's chats, newest first.

        Args:
            days: How far back to look.
            budget: The most tokens that the result may take as text.
            all_projects: Include other projects' chats.
        """
        from memory_skill.operations.chats.recent import recent

        return self._run(lambda w: recent(w, days, budget, all_projects=all_projects))

    def pending_chats(
        self, *, limit: int | None = 20, exclude: str | Sequence[str] | None = None
    ) -> "memory_skill.PendingChats":
        """Return this project's chats that are not yet mined, newest first.

        Args:
            limit: How many at most; None for all.
            exclude: The ids of chats to leave out, or their starts.
        """
        from memory_skill.arguments import strings
        from memory_skill.operations.chats.pending import pending

        return self._run(lambda w: pending(w, limit, strings("exclude", exclude or ())))

    def strip_chat(
        self, id: str, *, budget: int = CHAT_BUDGET, after: int | None = None
    ) -> "memory_skill.StrippedChat":
        """Return the next page of a chat, masked and without bulky tool output.

        A plan with this id as its `session` then marks the chat as mined to the end of the page.

        Args:
            id: A chat's id, or the start of it.
            budget: The most tokens that the result may take as text.
            after: Start after this line. Default: after what is mined.
        """
        from memory_skill.operations.chats.strip import strip

        return self._run(lambda w: strip(w, id, budget, after))

    def keep_chat(self, id: str) -> "memory_skill.ChatCopy":
        """Keep a masked copy of a chat in the state folder, for when the host has deleted its own.

        Args:
            id: A chat's id, or the start of it.
        """
        from memory_skill.operations.chats.keep import keep

        return self._run(lambda w: keep(w, id))

    def drop_chat(self, id: str) -> "memory_skill.ChatCopy":
        """Delete the kept copy of a chat.

        Args:
            id: A chat's id, or the start of it.
        """
        from memory_skill.operations.chats.keep import drop

        return self._run(lambda w: drop(w, id))

    def exclude_chat(self, id: str) -> "memory_skill.ExcludedChat":
        """Keep a chat and its forks out of search and mining for good, and delete our copies of it.

        Args:
            id: A chat's id, or the start of it.
        """
        from memory_skill.operations.chats.forgetting import exclude

        return self._run(lambda w: exclude(w, id))

    def index_chats(
        self, *, progress: Callable[[int, int], None] | None = None
    ) -> "memory_skill.IndexedChats":
        """Index all of this project's chats now, if the setting `chats` is on. Hooks do a little at a time.

        Args:
            progress: Called with the number of chats read so far, and the total.
        """
        from memory_skill.operations.chats.indexing import index_all

        return self._run(lambda w: index_all(w, progress))

    def finish_backfill(self, record: Mapping[str, Any]) -> "memory_skill.BackfillRun":
        """Keep the record of a backfill. Raises `ConflictError` if its counts are not what was applied.

        Args:
            record: Like `{"chats": [{"session": "CHAT", "added": 2}]}`.
        """
        from memory_skill.operations.chats.runs import finish

        return self._run(lambda w: finish(w, record))

    def last_backfill(self) -> "memory_skill.BackfillOutcome | None":
        """Return how the latest background run went, in whichever project; None if there has been none."""
        from memory_skill.operations.chats.runs import last_outcome

        return self._run(last_outcome)

    def source(self, id: str) -> "memory_skill.ChatSource":
        """Return the passage of the chat that an entry was learned from.

        Args:
            id: An entry's id, or the start of it.
        """
        from memory_skill.operations.chats.source import source

        return self._run(lambda w: source(w, id))

    # Settings and health

    def config(self) -> "memory_skill.Config":
        """Return every setting as it holds here, and the file that sets it."""
        from memory_skill.operations.upkeep.settings import current_config

        return self._run(current_config, personal=True)

    def configure(
        self, settings: Mapping[str, Any], *, scope: WriteScope = USER, dry_run: bool = False
    ) -> "memory_skill.Configured":
        """Write settings into a scope's settings file, keeping all else in it.

        Args:
            settings: The values, by name. None puts a setting back to its default.
            scope: Whose file: "user" or "project".
            dry_run: Report what would change, and write nothing.
        """
        from memory_skill.operations.upkeep.settings import configure

        done = self._run(lambda w: configure(w, scope, settings, dry_run=dry_run), personal=True)
        if "chats" in done.keys:
            self._run(follow_setting, personal=True)
        return done

    def profile(
        self,
        *,
        skepticism: int | None = None,
        literalism: int | None = None,
        empathy: int | None = None,
        bias_strength: float | None = None,
    ) -> "memory_skill.Profile":
        """Return how readily evidence moves a belief, after setting the values that are given.

        Args:
            skepticism: From 1 to 5. The higher, the less support counts, and the more doubt does.
            literalism: From 1 to 5. The higher, the less indirect evidence counts.
            empathy: From 1 to 5. The higher, the more preferences and decisions count.
            bias_strength: From 0 to 1: how much these three matter.
        """
        from memory_skill.operations.upkeep.profile import set_profile
        from memory_skill.results.upkeep import Profile

        given = dict(zip(Profile._fields, (skepticism, literalism, empathy, bias_strength), strict=True))
        return self._run(lambda w: set_profile(w, given), personal=True)

    def config_hints(self, host: str | None = None) -> "memory_skill.ModelHints":
        """Return the model that the settings choose for each memory subagent.

        Args:
            host: The host to answer for. Default: the one that this process runs in.
        """
        from memory_skill.operations.upkeep.presets import config_hints

        return self._run(lambda w: config_hints(w, host))

    def validate_config(self) -> "memory_skill.Validated":
        """Return the faults in the settings and the profile. What is merely ignored comes as a warning."""
        from memory_skill.operations.upkeep.presets import validate_config
        from memory_skill.results.upkeep import Validated

        try:
            return self._run(validate_config)
        except ConfigError as error:
            return Validated(False, [str(error)])

    def health(self) -> "list[memory_skill.Finding]":
        """Check the settings, the stores, their indexes and the hooks' log of failures. No entry changes."""
        from memory_skill.operations.diagnose.health import broken_settings, check

        try:
            return self._run(check)
        except ConfigError as error:
            return [broken_settings(error)]

    def repair(self) -> None:
        """Mend what `health` finds fixable."""
        from memory_skill.operations.diagnose.health import repair

        self._run(repair)

    # Last, because its name hides the built-in `list` from the annotations below it

    def list(
        self, *, scope: Scope = BOTH, limit: int | None = None, **filters: "Unpack[memory_skill.Filters]"
    ) -> list[Entry]:
        """Return the entries that pass the filters, newest first.

        Args:
            scope: Which store: "user", "project" or "both".
            limit: How many at most.
            **filters: Narrow the entries. `section` and `kind` take one or several, and `entity`, `context`,
                `topic`, `author`, `agent` and `branch` one name, in any case. `since` and `until` are the
                first and the last day. `pinned` keeps only pinned entries, `here` leaves out what was learned
                in other projects, and `all` adds the dead ones.
                `state` is that of the branch that an entry was learned on: "active" (not merged yet),
                "shipped" (merged, or the default one) or "conversation" (dropped, or there was none).
        """
        from memory_skill.arguments import read_filter

        check_count("limit", limit)
        where = read_filter(filters)
        return self._run(lambda w: w.view(scope).entries(where, limit))
