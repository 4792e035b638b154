"""The tools. A docstring is what the model reads, and a signature is its schema, so both stay short.

They use the public methods of `Memory` alone. Lists of changes are JSON in a string, because a strict
schema, as OpenAI's, cannot describe an object with optional keys.
"""

import functools
import json
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

import memory_skill
from memory_skill.config import json_fault
from memory_skill.errors import COLLECTED_WARNINGS, MemorySkillError, NotFoundError, UsageError
from memory_skill.model import Scope, WriteScope
from memory_skill.operations.reflect.report import reflected_lines
from memory_skill.operations.working.handoff import handoff_lines
from memory_skill.output.chats import hit_lines, hits_size
from memory_skill.output.fence import fenced
from memory_skill.output.passages import RECALL_BYTES, fitted_lines
from memory_skill.output.safe import safe_text
from memory_skill.results.reading import Detail
from memory_skill.tools.outline import outline

NAMES = ("brief", "recall", "show", "remember", "resolve", "apply", "reflect", "promote", "forget", "curate")

Section = Literal["experiences", "world_knowledge", "beliefs", "reflections", "entity_summaries"]
Kind = Literal["decision", "todo", "risk", "thread", "fact", "checkpoint", "log"]
Names = list[str] | None

_ANSWER_BYTES = 72_000  # the longest entry in any script, and under the 25,000 tokens that Claude Code takes


class Failure(str):
    """A tool's answer when it could not do its work. The model reads it, and can try again."""


def tools(memory: "memory_skill.Memory", agent: str | None = None) -> dict[str, Callable[..., str]]:
    """Return the tools by name. What they store is credited to `agent`."""
    methods = _Tools(memory, agent)
    return {name: _as_function(getattr(methods, name), memory) for name in NAMES}


class _Tools:
    def __init__(self, memory: "memory_skill.Memory", agent: str | None) -> None:
        self._memory = memory
        self._agent = agent

    def brief(self, full: Annotated[bool, "The whole handoff, not a few lines."] = False) -> str:
        """Standing rules, where work stands, and the titles of what is known. `show` those that matter."""
        memory = self._memory
        return self._fenced(
            handoff_lines(memory.handoff(), memory.known_secrets())
            if full
            else memory.brief().text.split("\n")
        )

    def recall(
        self,
        query: Annotated[str, "A question, a topic or an error message."],
        k: int = 5,
        scope: Scope = "both",
        section: Section | None = None,
        entity: str = "",
        since: Annotated[str, "YYYY-MM-DD"] = "",
        all: Annotated[bool, "Also superseded and retracted entries."] = False,
        chats: Annotated[bool, "Also this project's past chats."] = False,
    ) -> str:
        """Search memory. Returns one line an entry, id first, best first."""
        hits = self._memory.recall(
            query, k, scope=scope, section=section, entity=entity, since=since, all=all, chats=chats
        )
        passages = hits.chats or []
        room = RECALL_BYTES - hits_size(passages)
        lines = fitted_lines([hit.entry for hit in hits], query, room, self._memory.known_secrets())
        lines += [f"({len(hits) - len(lines)} more did not fit.)"] if len(lines) < len(hits) else []
        return self._fenced(lines + hit_lines(passages)) if hits or passages else "Nothing found."

    def show(self, name: Annotated[str, "Ids, an entity or a topic. Omit for a digest."] = "") -> str:
        """Entries with their tags and history, or all that is known about an entity or topic."""
        try:
            found = [self._memory.show(name) if name else self._memory.digest()]
        except NotFoundError:
            if len(ids := name.replace(",", " ").split()) < 2:
                raise
            found = [self._memory.show(id) for id in ids]
        parts = (outline(each, whole=each.entry if isinstance(each, Detail) else None) for each in found)
        return self._fenced(line for part in parts for line in part)

    def remember(
        self,
        text: Annotated[str, "Stands alone: what happened, why, and the symptom in searchable words."],
        title: Annotated[str, "A few words, for the contents list."] = "",
        when: Annotated[Names, "About three future requests that should bring it back."] = None,
        before: Annotated[Names, "Starts of commands to show it before, like git push."] = None,
        expires: Annotated[str, "Its last day: YYYY-MM-DD."] = "",
        kind: Annotated[Kind | None, "Working state. Omit for a lesson."] = None,
        section: Annotated[Section | None, "Default: experiences."] = None,
        scope: Annotated[WriteScope | None, "project is committed and shared: only when asked."] = None,
        context: Annotated[str, "Such as debug, testing, tooling, infra, preference."] = "",
        entities: Names = None,
        files: Annotated[Names, "Paths that it is about."] = None,
        evidence: Annotated[Names, "Sources: a file, commit or CI run."] = None,
        outcome: Literal["success", "failure", "mixed", "unknown"] | None = None,
        confidence: Annotated[float | None, "0 to 1."] = None,
        severity: Annotated[Literal["low", "medium", "high", "critical"] | None, "Of a risk."] = None,
        status: Annotated[Literal["confirmed", "probable", "needs_validation"] | None, "Of a fact."] = None,
        supersedes: Annotated[Names, "Ids of entries that this corrects."] = None,
        pin: Annotated[bool, "A standing rule: always in the brief."] = False,
        everywhere: Annotated[bool, "It applies in every project."] = False,
    ) -> str:
        """Store a lesson, fact, preference or working state. Secrets are refused; a repeat is harmless.
        If a `related` entry in the answer is now wrong, remember again with `supersedes`."""
        shared: dict[str, Any] = {
            "entities": entities,
            "files": files,
            "evidence": evidence,
            "pin": pin or None,
        }
        shared |= {"confidence": confidence, "supersedes": supersedes, "agent": self._agent}
        shared |= {"title": title or None, "when": when, "before": before, "expires": expires or None}
        lesson: dict[str, Any] = {"section": section, "context": context or None, "outcome": outcome}
        if kind and everywhere:
            raise UsageError("Working state belongs to one project. Leave out `kind` or `everywhere`.")
        if kind:
            saved = self._memory.track(
                kind, text, scope=scope, severity=severity, status=status, **shared, **lesson
            )
        elif severity or status:
            raise UsageError('`severity` goes with kind "risk", and `status` with kind "fact".')
        else:
            saved = self._memory.remember(
                text, scope=scope or "user", is_global=everywhere, **shared, **lesson
            )
        return self._fenced(outline(saved))

    def resolve(
        self,
        id: str,
        note: Annotated[str, "How it ended, if worth keeping."] = "",
    ) -> str:
        """Close a finished todo or a resolved risk."""
        return self._fenced(outline(self._memory.resolve(id, note or None, agent=self._agent)))

    def apply(
        self,
        changes: Annotated[str, "A JSON list."],
        scope: WriteScope = "user",
        dry_run: Annotated[bool, "Write nothing; show refusals and similar entries."] = False,
    ) -> str:
        """Commit several changes, all or none. A change is {"action":"add","text",...fields of remember},
        {"action":"supersede","id","text"}, {"action":"retract","id","reason"} or
        {"action":"retag","id",...fields}. Here `kind` is todo, risk, thread or checkpoint."""
        plan: memory_skill.Plan = {
            "scope": scope,
            "changes": _parsed("changes", changes),
            "agent": self._agent,
        }
        return self._fenced(outline(self._memory.gate(plan) if dry_run else self._memory.apply(plan)))

    def reflect(
        self,
        verdicts: Annotated[str, "A JSON list. Omit to get the worklist."] = "",
        scope: Scope = "user",
    ) -> str:
        """Retire weak beliefs, refresh summaries and list what needs judgement. Then call again with
        verdicts, each an `action` and its fields. reinforce, weaken, contradict, unrelated: id, evidence
        (ids); add: section, text, from (ids); supersede: id, text; merge: ids; establish: id; close: id, by;
        retract: id, reason; keep: key."""
        plan = _parsed("verdicts", verdicts or "[]")
        done = self._memory.reflect(scope=scope, plan=plan or None)
        return self._fenced(reflected_lines(done, items=not plan, how="Call `reflect` with verdicts."))

    def promote(self, id: str, keep: Annotated[bool, "Copy it, and keep the personal one."] = False) -> str:
        """Move a personal entry into the project's files, for everyone who clones it. Only when asked."""
        return self._fenced(outline(self._memory.promote(id, keep=keep)))

    def forget(
        self,
        ids: list[str],
        now: Annotated[bool, "On a git branch, remove the text at once."] = False,
    ) -> str:
        """Erase entries for good. Only when the person asks; to correct one, use `supersedes` instead."""
        return self._fenced(outline(self._memory.forget(ids, now=now)))

    def curate(self, scope: Scope = "both") -> str:
        """Tidy the files: fold pending changes, archive dead entries and refresh MEMORY.md."""
        return self._fenced(outline(self._memory.curate(scope=scope)))

    def _fenced(self, lines: Iterable[str]) -> str:
        return fenced(lines, self._memory.known_secrets(), _ANSWER_BYTES)


def _parsed(name: str, given: Any) -> Any:
    """Return the list that a JSON text holds. A caller that has the list itself may give that."""
    try:
        return json.loads(given) if isinstance(given, str) else given
    except json.JSONDecodeError as error:
        raise UsageError(f"{name}: {json_fault(error)}.") from None


def _as_function(method: Callable[..., str], memory: "memory_skill.Memory") -> Callable[..., str]:
    """Turn a method into a plain function whose answer holds its warnings, or its error."""

    @functools.wraps(method)
    def tool(*arguments: Any, **keywords: Any) -> str:
        notes: list[str] = []
        outer = COLLECTED_WARNINGS.set(notes)
        try:
            answer = method(*arguments, **keywords)
        except MemorySkillError as error:
            return Failure(_masked(f"error ({error.code}): {error}", memory))
        finally:
            COLLECTED_WARNINGS.reset(outer)
        return "\n".join((answer, *(_masked(f"warning: {note}", memory) for note in dict.fromkeys(notes))))

    tool.__qualname__, tool.__doc__ = tool.__name__, " ".join((method.__doc__ or "").split())
    return tool


def _masked(text: str, memory: "memory_skill.Memory") -> str:
    try:
        return safe_text(text, memory.known_secrets())
    except MemorySkillError:  # the settings are what is broken
        return safe_text(text)
