"""The handoff and the activity log as text, the same at the command line and over MCP."""

from collections.abc import Iterator

from memory_skill.operations.activity import Event
from memory_skill.operations.handoff import Handoff
from memory_skill.output.fence import credited_line
from memory_skill.output.lines import plural


def handoff_lines(state: Handoff) -> Iterator[str]:
    made_on = f" (on {state.checkpoint.branch})" if state.checkpoint and state.checkpoint.branch else ""
    parts = {
        "Pinned": state.pinned,
        f"Checkpoint{made_on}": [state.checkpoint] if state.checkpoint else [],
        "Open risks": state.risks,
        "Open todos": state.todos,
        "Preferences": state.preferences,
        "Decisions": state.decisions,
        "Knowledge": state.knowledge,
        "Reflections": state.reflections,
        "Recent experiences": state.recent,
    }
    yield f"# Handoff: {state.project}{f' on {state.branch}' if state.branch else ''}"
    if state.last_session:
        yield from ("", "## Last session", event_line(state.last_session))
    for title, entries in parts.items():
        if entries:
            yield from ("", f"## {title}", *map(credited_line, entries))
    if left_out := state.total - sum(map(len, parts.values())):
        yield from ("", f'{plural(left_out, "more entry", "more entries")}: `memory-skill recall "topic"`.')
    elif not state.total:
        yield 'Nothing is remembered here yet. To start: `memory-skill checkpoint "where the work stands"`.'


def event_line(event: Event) -> str:
    when = event.time[:16].replace("T", " ")
    head = " ".join(filter(None, (f"{when}Z", event.agent, event.kind, event.id)))
    return " ".join(f"{head}: {event.text}".split())
