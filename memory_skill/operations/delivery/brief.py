"""Brief: as much of the handoff as is worth a place in every session's context."""

from collections.abc import Collection, Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

from memory_skill.arguments import check_count
from memory_skill.gate.limits import CONTEXT_BYTES
from memory_skill.model import BELIEFS, PREFERENCE, Entry
from memory_skill.operations.working.handoff import DECISION, handoff
from memory_skill.output.fence import credit
from memory_skill.output.lines import plural
from memory_skill.output.safe import safe_text
from memory_skill.results.working import Brief, Handoff
from memory_skill.workspace.workspace import Workspace

_GIST = 80  # characters of text that make a line worth showing; spare room then lengthens the lines
_NAME_CHARACTERS = 40
_MOST_BYTES = CONTEXT_BYTES - 500  # leaves room for the fence
_DIG = 'More: `memory-skill handoff`, `memory-skill recall "topic"`.'
_EMPTY = 'Nothing is remembered here yet. To start: `memory-skill remember "what happened, and why"`.'


class _Line(NamedTuple):
    place: tuple[int, int]  # in the finished brief
    head: str
    text: str
    entry: Entry | None

    def shown(self, characters: int) -> str:
        text = self.text if len(self.text) <= characters else f"{self.text[: characters - 1].rstrip()}…"
        return f"{self.head} {text}"


def brief(workspace: Workspace, scope: str, characters: int | None = None) -> Brief:
    check_count("characters", characters)
    state = handoff(workspace, scope, history=False)
    room = min(characters or workspace.settings.brief_characters or 900, _MOST_BYTES)
    if not state.total and not state.last_session:
        return Brief(_EMPTY[: room - 1], [], [], empty=True)
    while len((made := compose(state, room, workspace.known_secrets)).text.encode()) > _MOST_BYTES:
        room = room * 4 // 5
    return made


def compose(state: Handoff, room: int, known: Collection[str]) -> Brief:
    """Within `room` characters, the final line break included: first the gist of many lines, then more."""
    title = _title(state, known)
    spare = room - len(title) - len(_DIG) - 2
    if spare < 0:
        return Brief(_DIG[: room - 1], [], [])
    chosen = []
    for line in _by_priority(state, known):
        if (cost := len(line.shown(_GIST)) + 1) > spare:
            break
        chosen.append(line)
        spare -= cost
    lengths = {}
    for line in chosen:
        gist = line.shown(_GIST)
        lengths[line.place] = len(gist) - len(line.head) - 1 + spare
        spare -= len(line.shown(lengths[line.place])) - len(gist)
    chosen.sort(key=lambda line: line.place)
    return Brief(
        "\n".join((title, *(line.shown(lengths[line.place]) for line in chosen), _DIG)),
        [line.entry for line in chosen if line.entry],
        [line.entry.id for line in chosen if line.entry and len(line.text) > lengths[line.place]],
    )


def _title(state: Handoff, known: Collection[str]) -> str:
    """The counts tell a reader how much the brief leaves out."""
    counts = [plural(state.total, "entry", "entries")]
    counts += [plural(len(state.todos), "open todo")] if state.todos else []
    counts += [plural(len(state.risks), "open risk")] if state.risks else []
    return f"Memory brief for {_flat(state.project, known)[:_NAME_CHARACTERS]}: {', '.join(counts)}."


def _by_priority(state: Handoff, known: Collection[str]) -> Iterator[_Line]:
    """The first of each urgent part, then all that is pinned, then the parts by turns."""
    checkpoints = [state.checkpoint] if state.checkpoint else []
    parts = (state.pinned, checkpoints, state.risks, state.todos, state.preferences, state.knowledge)
    pinned, checkpoint, risks, todos, preferences, knowledge, decisions = (
        [((part, number), entry) for number, entry in enumerate(entries)]
        for part, entries in enumerate((*parts, state.decisions))
    )
    for place, entry in (*pinned[:1], *checkpoint, *risks[:1], *todos[:1], *pinned[1:]):
        yield _line(place, entry, state.branch, known)
    if last := state.last_session:
        head = _flat(f"last session {last.time[:10]} {last.agent}:", known)
        yield _Line((len(parts) + 1, 0), head, _flat(last.text, known), None)
    by_turns = chain.from_iterable(zip_longest(knowledge, preferences, todos[1:], risks[1:], decisions))
    for place, entry in filter(None, by_turns):
        yield _line(place, entry, state.branch, known)


def _line(place: tuple[int, int], entry: Entry, branch: str | None, known: Collection[str]) -> _Line:
    context = entry.context if entry.context in (PREFERENCE, DECISION) else None
    noun = "belief" if entry.section == BELIEFS else "fact"
    label = entry.kind or ("pinned" if entry.pinned else context or noun)
    elsewhere = entry.kind == "checkpoint" and entry.branch not in (None, branch)
    weight = entry.tags.get("severity")
    if entry.section == BELIEFS and entry.confidence is not None:
        weight = f"{entry.confidence:.2f}"
    noted = (weight, f"on {entry.branch}" if elsewhere else None, *entry.marks)
    notes = _flat(", ".join(filter(None, noted)), known)[:_NAME_CHARACTERS]
    words = (label, notes and f"({notes})", entry.id, entry.date or "undated", credit(entry, known))
    return _Line(place, _flat(" ".join(words), known) + ":", _flat(entry.text, known), entry)


def _flat(text: str, known: Collection[str]) -> str:
    """Masked before it is cut, and on one line so that no text can pose as another entry."""
    return " ".join(safe_text(text, known).split())
