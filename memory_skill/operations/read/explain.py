"""Why a belief has the confidence that it has."""

import contextlib
from collections.abc import Iterator

from memory_skill.beliefs.decay import last_support
from memory_skill.beliefs.records import START
from memory_skill.index.view import View
from memory_skill.markdown.evidence_log import read_changes
from memory_skill.markdown.figures import parse_confidence, write_figure
from memory_skill.model import BELIEFS, PROMOTED_TO, Entry
from memory_skill.output.lines import entry_line
from memory_skill.results.reading import ConfidenceStep, Explanation


def explain(view: View, belief: Entry) -> Explanation | None:
    """Trace a belief's confidence from its start through each piece of evidence. None for other entries."""
    stored = belief.as_stored().confidence
    if belief.section != BELIEFS or stored is None or belief.confidence is None:
        return None
    steps = [
        ConfidenceStep(
            each.verdict, each.change, each.date, resolve(view, each.evidence) if each.evidence else None
        )
        for each in read_changes(belief).values()
    ]
    moved = sum(step.change for step in steps)
    start = round(stored - moved, 4)
    with contextlib.suppress(ValueError):
        start = parse_confidence(belief.meta.get(START, ""))
    sources = [source for id in belief.derived_from if (source := resolve(view, id))]
    other, decay = round(stored - start - moved, 4), round(belief.confidence - stored, 4)
    return Explanation(start, sources, steps, other, decay, last_support(belief), belief.confidence)


def resolve(view: View, id: str) -> Entry | None:
    """Return the entry with this id, or its copy in the project if it was promoted."""
    entry = view.get(id)
    if entry and not entry.live and (moved := entry.meta.get(PROMOTED_TO)):
        return view.get(moved)
    return entry


def explanation_rows(why: Explanation) -> Iterator[tuple[str, str, Entry | None]]:
    """Yield the account of a confidence, each row as a figure, its words, and the entry that they lead to."""
    yield write_figure(why.start), "when formed", None
    yield from (("", "from", source) for source in why.sources)
    for step in why.steps:
        missing = "" if step.evidence else " an entry that is not in this store"
        yield _signed(step.change), f"{step.verdict}, {step.date}:{missing}", step.evidence
    if why.other:
        yield _signed(why.other), "earlier decay, or an edit", None
    if why.decay:
        yield _signed(why.decay), f"decay: no support since {why.supported}", None


def explanation_lines(why: Explanation) -> Iterator[str]:
    """Yield an explanation as a column of figures, each with its cause."""
    yield f"confidence: {write_figure(why.now)}"
    for figure, words, entry in explanation_rows(why):
        yield f"  {figure:>6} {words}{f' {entry_line(entry)}' if entry else ''}"


def _signed(change: float) -> str:
    return f"{'-' if change < 0 else '+'}{write_figure(abs(change))}"
