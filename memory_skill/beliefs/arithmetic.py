"""How far one piece of evidence moves a belief."""

from memory_skill.beliefs.decay import age
from memory_skill.model import PREFERENCE, Entry
from memory_skill.results.upkeep import DEFAULT_BIAS, Profile

REINFORCE = "reinforce"
STEPS = {REINFORCE: 0.1, "weaken": -0.1, "contradict": -0.2}

# Code moves, so what was seen this week says more about it than what was seen last quarter.
_BY_AGE = ((7, 1.5), (30, 1.0))
_OLD = 0.5
_INDIRECT = 0.5  # evidence that shares no entity is an analogy
_PERSONAL = (PREFERENCE, "decision")


def step(verdict: str, evidence: Entry, *, direct: bool, profile: Profile, today: str) -> float:
    """Return the change in confidence for one verdict. `direct` evidence shares an entity with the belief."""
    change = STEPS[verdict] * _recency(age(evidence.date, today))
    doubt = profile.lean(profile.skepticism)
    change *= 1 - doubt if verdict == REINFORCE else 1 + doubt
    if not direct:
        change *= _INDIRECT * _openness(profile)
    if evidence.context in _PERSONAL:
        change *= 1 + profile.lean(profile.empathy)
    return change


def _recency(days: int | None) -> float:
    return next((weight for most, weight in _BY_AGE if days is not None and days <= most), _OLD)


def _openness(profile: Profile) -> float:
    """Return the weight of indirect evidence: none for a full literalist, even at the default strength."""
    lean = profile.lean(profile.literalism)
    return max(1 - lean / DEFAULT_BIAS, 0.0) if lean > 0 else 1 - lean
