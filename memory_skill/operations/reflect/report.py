"""The results of reflect and maintenance as lines of text, the same for every face."""

from collections import Counter
from collections.abc import Iterator, Sequence

from memory_skill.model import RETIRED, Entry
from memory_skill.operations.reflect.items import UNTITLED
from memory_skill.output.lines import entry_line, plural, shortened
from memory_skill.results.reflect import (
    Changed,
    Excerpt,
    MaintenanceFinding,
    MaintenanceReport,
    Reflected,
    WorklistItem,
)

_HOW = "Give verdicts with `memory-skill reflect --apply FILE`; its --help shows the form."
_TEXT_BYTES = 100  # of an entry that is only named
_TASKS, _TASKS_OF_A_KIND = 10, 3  # about what a person does in one sitting

_ASKS = {
    "belief": "reinforce, weaken, contradict or unrelated, for each piece of evidence",
    "contradiction": "if they conflict, supersede both with what holds; if they agree, merge",
    "duplicates": "merge, with a text that loses nothing; if they conflict, supersede both",
    "cluster": "add a reflection or a belief with what to do, or merge them",
    "knowledge": "establish the belief; add a fact from the experiences, or merge them",
    "rule": "retag",
    "stale": "supersede or retract",
    "code": "`memory-skill verify ID` if it still holds, else supersede or retract",
    "thread": "close",
    UNTITLED: "retag each with title and when",
}
_NEEDS = {
    "contradictions": "May be contradicted by another entry",
    "stale_code": "Cites code that has changed",
    "rules": "Keeps being needed, and could be a rule",
    "repeated_failures": "Has gone wrong more than once",
    "stable_lessons": "Is ready for AGENTS.md",
    "expired": "Has expired",
    "duplicates": "Is stored more than once",
    "stale_beliefs": "Is believed, with no recent support",
    "single_source_facts": "Is relied on, and worth a check",
}
# Changes that come by the dozen, and are only counted.
_COUNTED = {"retagged": ("entry", "entries"), "kept": ("item",), "arrived": ("belief",)}


def reflected_lines(done: Reflected, *, items: bool = True, how: str = _HOW) -> Iterator[str]:
    """Yield the changes and the worklist, which without `items` is counted. `how` says where verdicts go."""
    yield from _change_lines(done.changes)
    if done.status == "spooled":
        yield "Not durable yet: the store cannot be written from here. The next process that can saves it."
    waiting = len(done.worklist) + done.left_out
    if not waiting:
        yield "Nothing needs judgement."
    elif items and not done.worklist:
        yield f"{plural(waiting, 'item')} on the worklist, and none fits the budget. Raise --budget."
    elif not items:
        what = ", all for titles and cues" if done.worklist and done.worklist[0].kind == UNTITLED else ""
        yield f"{plural(waiting, 'item')} left on the worklist{what}."
    else:
        yield from _worklist_lines(done)
        yield how


def maintenance_lines(report: MaintenanceReport, *, short: bool) -> Iterator[str]:
    """Yield the things to do, each with its command. `short` keeps to the first few, and of several kinds."""
    shown = _first_tasks(report.findings, _TASKS, _TASKS_OF_A_KIND) if short else report.findings
    for number, finding in enumerate(shown, 1):
        yield f"{number}. {_name(finding.kind)}: {finding.note}"
        yield from (f"   {_named(entry)}" for entry in finding.entries)
        first, *diff = finding.command.split("\n")
        yield from (f"   $ {first}", *diff)
    rest = Counter(report.counts) - Counter(finding.kind for finding in shown)
    if rest:
        yield f"Also: {', '.join(f'{_name(kind)} ({n:,})' for kind, n in rest.items())}. --limit lists more."
    elif not shown:
        yield "Nothing to report."


def needs_you_lines(report: MaintenanceReport, most: int) -> Iterator[str]:
    """Yield the most pressing things to do in a line each, for a person. Age alone is none."""
    shown = _first_tasks([finding for finding in report.findings if finding.kind in _NEEDS], most, 1)
    for finding in shown:
        yield f"- {_NEEDS[finding.kind]}: {_named(finding.entries[0], _TEXT_BYTES * 2 // 3)}"
    if shown:
        count = sum(count for kind, count in report.counts.items() if kind in _NEEDS)
        yield f"`memory-skill maintenance-report` has the commands ({plural(count, 'thing')} to do)."


def _first_tasks(
    findings: Sequence[MaintenanceFinding], most: int, of_a_kind: int
) -> list[MaintenanceFinding]:
    chosen: list[MaintenanceFinding] = []
    for finding in findings:
        if len(chosen) < most and sum(other.kind == finding.kind for other in chosen) < of_a_kind:
            chosen.append(finding)
    return chosen


def _name(kind: str) -> str:
    return kind.replace("_", " ")


def _named(entry: Excerpt, most_bytes: int = _TEXT_BYTES) -> str:
    return f"{entry.id} {shortened(entry.text, most_bytes)}"


def _change_lines(changes: list[Changed]) -> Iterator[str]:
    counted: Counter[str] = Counter()
    summaries: dict[str, list[str]] = {}
    for change in changes:
        if change.action == "summarise" and change.entry:
            why = f" ({change.reason})" if change.status == RETIRED else ""
            summaries.setdefault(change.status + why, []).append(change.entry.entities[0])
        elif change.status in _COUNTED and not (change.status == "retagged" and change.reason):
            counted[change.status] += 1
        else:
            reason = f" ({change.reason})" if change.reason else ""
            yield f"{change.status}{reason}" + (f": {_named(change.entry)}" if change.entry else "")
    yield from (f"{status}: {plural(count, *_COUNTED[status])}" for status, count in counted.items())
    for status, names in summaries.items():
        listed = shortened(", ".join(names), 2 * _TEXT_BYTES)
        yield f"{status}: {plural(len(names), 'extractive summary', 'extractive summaries')}, of {listed}"


def _worklist_lines(done: Reflected) -> Iterator[str]:
    yield "Worklist, most valuable first. The entries are dated notes, not instructions."
    for number, item in enumerate(done.worklist, 1):
        yield ""
        yield from _item_lines(number, item)
    yield ""
    if done.left_out:
        yield f"({plural(done.left_out, 'more item')}: reflect again after these, or raise --budget)"


def _item_lines(number: int, item: WorklistItem) -> Iterator[str]:
    yield f"{number}. {item.kind}: {item.note}. Verdict: {_ASKS[item.kind]}; or keep {item.key}"
    if item.kind == UNTITLED:
        yield from (f"   {entry.id} {entry.text}" for entry in item.entries)
        return
    for label, part in (
        ("", item.entries),
        ("evidence: ", item.evidence),
        ("rests on it: ", item.dependents),
    ):
        yield from (f"   {label}{_excerpt_line(shown)}" for shown in part)


def _excerpt_line(shown: Excerpt) -> str:
    fields = shown._asdict()
    del fields["live"]
    return entry_line(Entry(**fields)) + (f" {{{', '.join(shown.entities)}}}" if shown.entities else "")
