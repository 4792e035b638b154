"""A reflect plan: the judge's verdicts, with the actions of `apply` among them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from memory_skill.arguments import read_fields, strings
from memory_skill.beliefs import records
from memory_skill.beliefs.arithmetic import STEPS
from memory_skill.errors import MemorySkillError, UsageError
from memory_skill.gate.screen import screen_values
from memory_skill.model import (
    BELIEFS,
    BOTH,
    ENTITY_SUMMARIES,
    EXPERIENCES,
    FORGOTTEN,
    PROJECT,
    REFLECTIONS,
    SUPERSEDED,
    USER,
    Entry,
    Filter,
)
from memory_skill.operations.entries.plan import (
    Change,
    Plan,
    apply_change,
    apply_changes,
    check_unchanged,
    read_plan,
)
from memory_skill.operations.read.explain import resolve
from memory_skill.operations.reflect import merging, weighing
from memory_skill.operations.reflect.finders import COVERS
from memory_skill.operations.reflect.items import KEPT, MOST_KEPT
from memory_skill.results.entries import UNCHANGED, Outcome
from memory_skill.results.upkeep import Profile
from memory_skill.write.batch import ADDED, Batch
from memory_skill.write.subjects import fingerprint, is_lesson

_ON_ENTRY = ("id", "rev", "version")


def read_verdicts(given: Any, scope: str) -> Plan:
    """The caller chooses the scope. A plan may narrow it, but never widen it."""
    plan = read_plan(list(given) if isinstance(given, tuple) else given)
    named = (given.get("scope") if isinstance(given, Mapping) else None) or scope
    if named not in (USER, PROJECT, BOTH) or scope not in (named, BOTH):
        raise UsageError(
            f"The plan names another scope than {scope}, which was asked for. Nothing was changed. "
            "Leave its scope out; --scope chooses one."
        )
    # The digest was taken before the scope was known, and the project's entries need ids of their own.
    return plan._replace(scope=named, digest=plan.digest + (PROJECT if named == PROJECT else ""))


class Verdicts:
    def __init__(self, batch: Batch, plan: Plan, profile: Profile) -> None:
        self.batch = batch
        self.plan = plan
        self.profile = profile

    def apply(self) -> list[Outcome]:
        apply_changes(self.batch, self._plan_for([])._replace(changes=[]))  # its definitions of contexts
        results = []
        for number, change in enumerate(self.plan.changes, 1):
            try:
                results.append(self._apply(change))
            except MemorySkillError as error:
                raise type(error)(f"Change {number}: {error} No change of the plan was made.") from None
        return [self._note_coverage(result) for result in results]

    def _apply(self, change: Change) -> Outcome:
        screen_values(change, self.batch.workspace.known_secrets)
        action, reason = change.get("action", "add"), change.get("reason")
        if not isinstance(action, str) or action not in _ACTIONS:
            raise UsageError(f"The action must be one of {', '.join(_ACTIONS)}.")
        if not isinstance(reason, str | None):
            raise UsageError("The reason must be a string.")
        act, keys = _ACTIONS[action]
        if keys and (unknown := change.keys() - {"action", "reason", *keys}):
            raise UsageError(
                f"{action} takes no {min(map(str, unknown))!r}. Its keys are: {', '.join(keys)}, reason."
            )
        done = act(self, change)
        return done._replace(action=action, reason="; ".join(filter(None, (done.reason, reason))) or None)

    def _weigh(self, change: Change) -> Outcome:
        belief = self._belief(change)
        done = weighing.weigh(
            self.batch, belief, change["action"], self._named(change, "evidence"), self.profile
        )
        return self._checked(belief, change, done)

    def _unrelated(self, change: Change) -> Outcome:
        belief = self._belief(change)
        return self._checked(
            belief, change, weighing.review(self.batch, belief, self._named(change, "evidence"))
        )

    def _establish(self, change: Change) -> Outcome:
        belief = self._belief(change)
        done = merging.establish(self.batch, self.plan._replace(scope=belief.scope), belief, _text(change))
        return self._checked(belief, change, done)

    def _merge(self, change: Change) -> Outcome:
        entries = [self._changeable(entry) for entry in self._named(change, "ids")]
        if len(entries) < 2:
            raise UsageError('To merge, give two or more "ids".')
        return merging.merge(self.batch, entries, _text(change))

    def _close(self, change: Change) -> Outcome:
        thread, answers = self._target(change), self._named(change, "by")
        if thread.kind is None or len(answers) != 1 or answers[0].id == thread.id:
            raise UsageError('To close, give the "id" of open work, and as "by" the entry that settles it.')
        if not thread.live:
            return Outcome("", UNCHANGED, thread)
        self.batch.require_live(answers[0])
        nameable = records.may_name(thread, answers[0])
        closed = self.batch.close(thread, SUPERSEDED, f"by {answers[0].id}" if nameable else "settled")
        return self._checked(thread, change, Outcome("", "closed", closed, f"by {answers[0].id}"))

    def _keep(self, change: Change) -> Outcome:
        id, _, mark = str(change.get("key")).partition("/")
        if not (mark.isalnum() and len(mark) == 4):
            raise UsageError(
                'To keep an item as it is, give its "key" from the worklist, like "kq7w4d8hn2/7h2m".'
            )
        entry = self._target({"id": id})
        marks = [*dict.fromkeys([*entry.meta.get(KEPT, "").split(), mark])]
        meta = {**entry.meta, KEPT: " ".join(marks[-MOST_KEPT:])}
        meta |= {records.REVIEWED: self.batch.workspace.today} if entry.section == BELIEFS else {}
        if meta == entry.meta or not entry.live:
            return Outcome("", UNCHANGED, entry)
        return Outcome("", KEPT, self.batch.revise(entry, meta=meta))

    def _add(self, change: Change) -> Outcome:
        """The change goes to `apply` as it was given, so that it adds the same id whenever it is applied."""
        change = dict(change)
        for key in ("derived_from", "sources"):  # in `apply`, a number of sources; here a list is meant
            if isinstance(change.get(key), list | tuple):
                change["from"] = change.pop(key)
        sources = self._named(change, "from")
        old = self._named(change, "id") or self._named(change, "supersedes")
        if change.get("id") and change.get("action") != "supersede":
            raise UsageError('A new entry takes no "id". To replace that entry, use the action "supersede".')
        section = read_fields({"section": change.get("section")}).get("section") or (old and old[0].section)
        if not section:
            raise UsageError('Give the new entry\'s "section", or the "id" of the entry that it supersedes.')
        if not sources and not old and section != EXPERIENCES:
            raise UsageError('Give the ids of the new entry\'s sources as "from".')
        if not sources and section == REFLECTIONS:  # reworded, it still covers what it covered
            earlier = self._followed(self.batch.get(id) for entry in old for id in entry.derived_from)
            sources = [source for source in earlier if source.live]
        done = apply_change(self.batch, self._plan_for(old), change)
        if done.status != ADDED or done.entry is None:
            return done
        entry = self._drawn_from(sources, done.entry, has_entities="entities" in change or bool(old))
        named = (("from", [source.id for source in sources]), ("replaces", entry.supersedes))
        notes = [f"{name} {', '.join(ids)}" for name, ids in named if ids]
        return done._replace(entry=entry, reason="; ".join(notes))

    def _drawn_from(self, sources: list[Entry], entry: Entry, *, has_entities: bool) -> Entry:
        """A conclusion is by default about what most of the sources that it may name are about."""
        for source in sources:
            if source.status == FORGOTTEN or entry.section == ENTITY_SUMMARIES:
                self.batch.require_live(source)
        nameable = [source for source in sources if records.may_name(entry, source)]
        fields: dict[str, Any] = {"derived_from": tuple(source.id for source in nameable)}
        counts = Counter(entity for source in nameable for entity in source.entities)
        common = tuple(name for name, count in counts.items() if 2 * count > len(nameable))
        if common and not has_entities:
            fields["entities"] = common
        if entry.section == BELIEFS and entry.scope == PROJECT:
            fields["meta"] = {**entry.meta, **records.record_sources(sources)}
        return self.batch.revise(entry, **fields)

    def _as_in_apply(self, change: Change) -> Outcome:
        return apply_change(self.batch, self._plan_for([self._target(change)]), change)

    def _note_coverage(self, done: Outcome) -> Outcome:
        """A new summary is current as of the whole plan, until its entity's entries change."""
        summary = done.entry and self.batch.current(done.entry)
        if not (summary and summary.live and summary.section == ENTITY_SUMMARIES and done.status == ADDED):
            return done
        view = self.batch.view
        names = set(view.names(summary.entities[0]))
        found = (*view.entries(Filter(entity=summary.entities[0], here=True)), *self.batch.lines.values())
        known = {
            entry.id: entry
            for entry in map(self.batch.current, found)
            if entry.live and is_lesson(entry) and entry.scope == summary.scope
            if not names.isdisjoint(map(str.casefold, entry.entities))
        }
        meta = {**summary.meta, COVERS: fingerprint(list(known.values()))}
        return done._replace(entry=self.batch.revise(summary, meta=meta))

    def _plan_for(self, targets: list[Entry]) -> Plan:
        """With both scopes open, a change goes where its target is, and anything new to the user's."""
        if self.plan.scope != BOTH:
            return self.plan
        return self.plan._replace(scope=self._changeable(targets[0]).scope if targets else USER)

    def _checked(self, entry: Entry, change: Change, done: Outcome) -> Outcome:
        if done.status != UNCHANGED:
            check_unchanged(self.batch, entry, change)
        return done

    def _belief(self, change: Change) -> Entry:
        entry = self._target(change)
        if entry.status == FORGOTTEN:
            self.batch.require_live(entry)
        if entry.section != BELIEFS:
            raise UsageError(f"{entry.id} is not a belief. To correct it, supersede or retract it.")
        return entry

    def _target(self, change: Change) -> Entry:
        if not isinstance(change.get("id"), str):
            raise UsageError('Give the "id" of the entry.')
        return self._changeable(self.batch.find(change["id"]))

    def _changeable(self, entry: Entry) -> Entry:
        if entry.scope not in (USER, PROJECT) or self.plan.scope not in (entry.scope, BOTH):
            raise UsageError(
                f"{entry.id} is in the {entry.scope} scope, which was not asked for with --scope."
            )
        return entry

    def _named(self, change: Change, key: str) -> list[Entry]:
        """The entries whose ids are under a key."""
        return self._followed(map(self.batch.find, strings(key, change.get(key) or ())))

    def _followed(self, found: Iterable[Entry | None]) -> list[Entry]:
        """Each once, and in place of one that has been promoted, the project's copy."""
        moved = [(e.status == FORGOTTEN and resolve(self.batch.view, e.id)) or e for e in found if e]
        return list({entry.id: self.batch.current(entry) for entry in moved}.values())


def _text(change: Change) -> str | None:
    text: str | None = read_fields({"text": change.get("text")}).get("text")
    return text


# Each action with its keys. Those without are checked by `apply`.
_ACTIONS: dict[str, tuple[Callable[[Verdicts, Change], Outcome], tuple[str, ...]]] = {
    **dict.fromkeys(STEPS, (Verdicts._weigh, (*_ON_ENTRY, "evidence"))),
    "unrelated": (Verdicts._unrelated, (*_ON_ENTRY, "evidence")),
    "add": (Verdicts._add, ()),
    "supersede": (Verdicts._add, ()),
    "merge": (Verdicts._merge, ("ids", "text")),
    "establish": (Verdicts._establish, (*_ON_ENTRY, "text")),
    "close": (Verdicts._close, (*_ON_ENTRY, "by")),
    "keep": (Verdicts._keep, ("key",)),
    "retract": (Verdicts._as_in_apply, ()),
    "retag": (Verdicts._as_in_apply, ()),
}
