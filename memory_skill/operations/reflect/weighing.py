"""A verdict on a belief: each piece of evidence moves it once."""

from functools import cache, partial

from memory_skill.beliefs import records
from memory_skill.beliefs.arithmetic import REINFORCE, step
from memory_skill.beliefs.decay import DIGITS, SUPPORTED, decayed, last_support
from memory_skill.errors import UsageError
from memory_skill.markdown.figures import write_figure
from memory_skill.model import BELIEFS, EXPERIENCES, WORLD_KNOWLEDGE, Entry
from memory_skill.operations.read.explain import resolve
from memory_skill.results.entries import UNCHANGED, Outcome
from memory_skill.results.upkeep import Profile
from memory_skill.write.batch import DEFAULT_CONFIDENCE, Batch
from memory_skill.write.subjects import subjects

_DONE = {REINFORCE: "reinforced", "weaken": "weakened", "contradict": "contradicted"}


def weigh(batch: Batch, belief: Entry, verdict: str, evidence: list[Entry], profile: Profile) -> Outcome:
    """Move a belief by each piece of evidence that it has not counted yet."""
    if not evidence:
        raise UsageError(
            f'To {verdict} a belief, give the ids of the "evidence". Remember what you saw first.'
        )
    before = _confidence(belief, batch.workspace.today)
    get = cache(partial(resolve, batch.view))
    notes, repeats, moved = [], [], False
    for each in evidence:
        if each.section not in (EXPERIENCES, WORLD_KNOWLEDGE) and each.text:
            raise UsageError(f"{each.id} is no evidence: only an experience or a fact is.")
        if not records.uncounted(belief, [each], get):
            notes.append(f"{each.id} was counted before")
            continue
        if records.verdict_before_correction(belief, each, get) == verdict:
            notes.append(f"{each.id} corrects what was counted before")
            repeats.append(each)
            continue
        batch.require_live(belief)
        batch.require_live(each)
        belief, change = _apply_evidence(batch, belief, verdict, each, profile)
        notes.append(f"{each.id} {change:+g}")
        moved = True
    # A correction that says the same is set aside, or the worklist would offer it for ever.
    done = review(batch, belief, repeats) if repeats else Outcome(verdict, UNCHANGED, belief)
    if not moved:
        return done._replace(reason=", ".join(notes))
    figures = f"{write_figure(before)} to {write_figure(belief.confidence or 0.0)}"
    return Outcome(verdict, _DONE[verdict], done.entry, f"{figures}: {', '.join(notes)}")


def review(batch: Batch, belief: Entry, unrelated: list[Entry]) -> Outcome:
    """Note that the belief was looked at. That is no support, so its decay goes on."""
    meta = {
        **belief.meta,
        **records.with_unrelated(belief, unrelated),
        records.REVIEWED: batch.workspace.today,
    }
    if meta == belief.meta or not belief.live:
        return Outcome("", UNCHANGED, belief)
    return Outcome("", "reviewed", batch.revise(belief, meta=meta))


def _apply_evidence(
    batch: Batch, belief: Entry, verdict: str, evidence: Entry, profile: Profile
) -> tuple[Entry, float]:
    """Return the belief moved by one piece of evidence, from its decayed figure, and by how much."""
    today = batch.workspace.today
    view = batch.view.for_changing(belief.scope)
    direct = not subjects(view, belief).isdisjoint(subjects(view, evidence))
    change = step(verdict, evidence, direct=direct, profile=profile, today=today)
    before = _confidence(belief, today)
    after = round(min(max(before + change, 0.0), 1.0), DIGITS) if change else before
    change = round(after - before, 4)
    supported = last_support(belief) or today
    if verdict == REINFORCE and (change or after == 1):
        supported = max(supported, min(evidence.date or supported, today))
    meta = {records.START: write_figure(before if belief.confidence is None else belief.confidence)}
    meta |= {**belief.meta, records.REVIEWED: today, SUPPORTED: supported}
    meta |= records.record(belief, evidence, verdict, change, today)
    return batch.revise(belief, confidence=after, updated=today, meta=meta), change


def _confidence(belief: Entry, today: str) -> float:
    confidence = decayed(belief, today).confidence
    return DEFAULT_CONFIDENCE[BELIEFS] if confidence is None else confidence
