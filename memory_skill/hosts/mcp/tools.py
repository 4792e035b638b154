"""The tools. A docstring is what the model reads, and a signature is its schema, so both stay short.

Optional strings default to "" and not None: the SDK parses a value as JSON unless its type is plain `str`.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context
from pydantic import Field

from memory_skill.agents import HOST_NAMES
from memory_skill.api import Memory
from memory_skill.errors import UsageError
from memory_skill.hosts.mcp.text import outline
from memory_skill.operations.reflect.report import reflected_lines
from memory_skill.operations.working.handoff import handoff_lines
from memory_skill.output.fence import credited_line, fenced
from memory_skill.results.reading import Detail

Scope = Literal["user", "project"]
Scopes = Literal["user", "project", "both"]
Section = Literal["experiences", "world_knowledge", "beliefs", "reflections", "entity_summaries"]
Kind = Literal["decision", "todo", "risk", "thread", "fact", "checkpoint", "log"]
Names = list[str] | None

_ANSWER_BYTES = 72_000  # the longest entry in any script, and under the 25,000 tokens that Claude Code takes


def _about(description: str) -> Any:
    return Field(description=description)


class Tools:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def brief(self, full: Annotated[bool, _about("The whole handoff, not a few lines.")] = False) -> str:
        """Where work stands: pinned entries, last checkpoint, open todos and risks, strongest knowledge."""
        memory = self._memory
        return self._fenced(handoff_lines(memory.handoff()) if full else memory.brief().text.split("\n"))

    def recall(
        self,
        query: Annotated[str, _about("A question, a topic or an error message.")],
        k: int = 5,
        scope: Scopes = "both",
        section: Section | None = None,
        entity: str = "",
        since: Annotated[str, _about("YYYY-MM-DD")] = "",
        all: Annotated[bool, _about("Also superseded and retracted entries.")] = False,
    ) -> str:
        """Search memory. Returns one line an entry, id first, best first."""
        hits = self._memory.recall(
            query, k, scope=scope, section=section, entity=entity, since=since, all=all
        )
        return self._fenced(credited_line(hit.entry) for hit in hits) if hits else "Nothing found."

    def show(self, name: Annotated[str, _about("An id, entity or topic. Omit for a digest.")] = "") -> str:
        """One entry with its tags and history, or all that is known about an entity or topic."""
        shown = self._memory.show(name) if name else self._memory.digest()
        return self._fenced(outline(shown, whole=shown.entry if isinstance(shown, Detail) else None))

    def remember(
        self,
        ctx: Context[None, Any],
        text: Annotated[
            str, _about("Stands alone: what happened, why, and the symptom in searchable words.")
        ],
        kind: Annotated[Kind | None, _about("Working state. Omit for a lesson.")] = None,
        section: Annotated[Section | None, _about("Default: experiences.")] = None,
        scope: Annotated[Scope | None, _about("project is committed and shared: only when asked.")] = None,
        context: Annotated[str, _about("Such as debug, testing, tooling, infra, preference.")] = "",
        entities: Names = None,
        files: Annotated[Names, _about("Paths that it is about.")] = None,
        evidence: Annotated[Names, _about("Sources: a file, commit or CI run.")] = None,
        outcome: Literal["success", "failure", "mixed", "unknown"] | None = None,
        confidence: Annotated[float | None, _about("0 to 1.")] = None,
        severity: Annotated[Literal["low", "medium", "high", "critical"] | None, _about("Of a risk.")] = None,
        status: Annotated[
            Literal["confirmed", "probable", "needs_validation"] | None, _about("Of a fact.")
        ] = None,
        supersedes: Annotated[Names, _about("Ids of entries that this corrects.")] = None,
        pin: Annotated[bool, _about("Always show it in the brief.")] = False,
        everywhere: Annotated[bool, _about("It applies in every project.")] = False,
    ) -> str:
        """Store a lesson, fact, preference or working state. Secrets are refused; a repeat is harmless.
        If a `related` entry in the answer is now wrong, remember again with `supersedes`."""
        shared: dict[str, Any] = {
            "entities": entities,
            "files": files,
            "evidence": evidence,
            "pin": pin or None,
        }
        shared |= {"confidence": confidence, "supersedes": supersedes, "agent": _agent(ctx)}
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
        ctx: Context[None, Any],
        id: str,
        note: Annotated[str, _about("How it ended, if worth keeping.")] = "",
    ) -> str:
        """Close a finished todo or a resolved risk."""
        return self._fenced(outline(self._memory.resolve(id, note or None, agent=_agent(ctx))))

    def apply(
        self,
        ctx: Context[None, Any],
        changes: list[dict[str, Any]],
        scope: Scope = "user",
        dry_run: Annotated[bool, _about("Write nothing; show refusals and similar entries.")] = False,
    ) -> str:
        """Commit several changes, all or none. A change is {"action":"add","text",...fields of remember},
        {"action":"supersede","id","text"}, {"action":"retract","id","reason"} or
        {"action":"retag","id",...fields}. Here `kind` is todo, risk, thread or checkpoint."""
        plan = {"scope": scope, "changes": changes, "agent": _agent(ctx)}
        return self._fenced(outline(self._memory.gate(plan) if dry_run else self._memory.apply(plan)))

    def reflect(
        self,
        verdicts: Annotated[list[dict[str, Any]] | None, _about("Omit to get the worklist.")] = None,
        scope: Scopes = "user",
    ) -> str:
        """Retire weak beliefs, refresh summaries and list what needs judgement. Then call again with
        verdicts, each an `action` and its fields. reinforce, weaken, contradict, unrelated: id, evidence
        (ids); add: section, text, from (ids); supersede: id, text; merge: ids; establish: id; close: id, by;
        retract: id, reason; keep: key."""
        done = self._memory.reflect(scope=scope, plan=verdicts or None)
        return self._fenced(reflected_lines(done, items=not verdicts, how="Call `reflect` with verdicts."))

    def promote(
        self, id: str, keep: Annotated[bool, _about("Copy it, and keep the personal one.")] = False
    ) -> str:
        """Move a personal entry into the project's files, for everyone who clones it. Only when asked."""
        return self._fenced(outline(self._memory.promote(id, keep=keep)))

    def forget(
        self,
        ids: list[str],
        now: Annotated[bool, _about("On a git branch, remove the text at once.")] = False,
    ) -> str:
        """Erase entries for good. Only when the person asks; to correct one, use `supersedes` instead."""
        return self._fenced(outline(self._memory.forget(ids, now=now)))

    def curate(self, scope: Scopes = "both") -> str:
        """Tidy the files: fold pending changes, archive dead entries and refresh MEMORY.md."""
        return self._fenced(outline(self._memory.curate(scope=scope)))

    def _fenced(self, lines: Iterable[str]) -> str:
        return fenced(lines, self._memory.known_secrets(), _ANSWER_BYTES)


def _agent(ctx: Context[None, Any]) -> str | None:
    """The client's own name for itself. Codex leaves no sign in a server's environment."""
    given = ctx.session.client_params
    name = given.client_info.name.lower() if given else ""
    return next((host for host in HOST_NAMES if host in name), name or None)
