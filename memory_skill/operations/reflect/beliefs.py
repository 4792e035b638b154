"""What a belief's comment records: the evidence that has been weighed, and when."""

from collections.abc import Callable

from memory_skill.markdown.ids import text_digest
from memory_skill.markdown.ledger import PREFIX, Move, key_of, read_moves, write_move
from memory_skill.model import BELIEFS, PROJECT, Entry
from memory_skill.operations.reflect.arithmetic import REINFORCE
from memory_skill.operations.reflect.decay import SUPPORTED, age, noted_date

# Keys in `meta`.
START = "start"  # the confidence before the first move
REVIEWED = "reviewed"
UNRELATED = "unrelated"  # digests of the texts that were found to say nothing about it

REVIEW_DAYS = 14  # as long as the grace before decay, so a belief is looked at before it fades
RETIRED_BELOW = 0.2
WEAK_BELOW = 0.3  # one contradiction from retirement
ESTABLISHED_FROM = 0.85
ENOUGH_SOURCES = 3  # twice may be chance
_MOST_UNRELATED = 60  # twice what one belief is offered, and it keeps the line readable
SOURCE = "source"  # in place of a move: the belief was formed from this
ABSORBED = "absorbed"  # the same: this moved a belief that was merged into it


def is_counted(belief: Entry, evidence: Entry) -> bool:
    """Its own sources have had their say. So has an entry that was made from counted ones, as by a merge."""
    return key_of(evidence) in belief.meta or _stems_from(evidence, _counted_ids(belief))


def unjudged(belief: Entry, candidates: list[Entry]) -> list[Entry]:
    """Those that are neither counted nor known to be unrelated."""
    ids = _counted_ids(belief)
    keys = {key for key in belief.meta if key.startswith(PREFIX)}
    keys |= {PREFIX + digest for digest in belief.meta.get(UNRELATED, "").split()}
    return [e for e in candidates if not _stems_from(e, ids) and not (keys and key_of(e) in keys)]


def _counted_ids(belief: Entry) -> set[str | None]:
    return {*belief.derived_from, *(move.evidence for move in read_moves(belief).values())}


def _stems_from(evidence: Entry, ids: set[str | None]) -> bool:
    return evidence.id in ids or not ids.isdisjoint(evidence.derived_from)


def with_unrelated(belief: Entry, evidence: list[Entry]) -> dict[str, str]:
    digests = [*belief.meta.get(UNRELATED, "").split(), *(text_digest(each.text) for each in evidence)]
    return {UNRELATED: " ".join(list(dict.fromkeys(digests))[-_MOST_UNRELATED:])} if digests else {}


def record(belief: Entry, evidence: Entry, verdict: str, change: float, today: str) -> dict[str, str]:
    nameable = belief.scope != PROJECT or evidence.scope == PROJECT
    return {key_of(evidence): write_move(Move(verdict, change, today, evidence.id if nameable else None))}


def record_sources(sources: list[Entry]) -> dict[str, str]:
    """For a project's belief, which cannot name its personal sources."""
    return {key_of(source): SOURCE for source in sources if source.scope != PROJECT and source.text}


def shareable_records(belief: Entry, get: Callable[[str], Entry | None]) -> dict[str, str]:
    """The records without personal ids, so that no evidence counts again once the belief is promoted."""
    if belief.section != BELIEFS:
        return {}
    records = {
        k: v for k, v in belief.meta.items() if k in (START, REVIEWED, SUPPORTED) or v in (SOURCE, ABSORBED)
    }
    for key, move in read_moves(belief).items():
        shared = move.evidence and (evidence := get(move.evidence)) and evidence.scope == PROJECT
        records[key] = write_move(move if shared else move._replace(evidence=None))
    return record_sources([source for id in belief.derived_from if (source := get(id))]) | records


def supporting_ids(belief: Entry) -> list[str]:
    moves = read_moves(belief).values()
    named = [move.evidence for move in moves if move.verdict == REINFORCE and move.evidence]
    return list(dict.fromkeys([*belief.derived_from, *named]))


def count_sources(entry: Entry) -> int:
    """What it was formed from (the session that wrote it, at least), and what has reinforced it since."""
    unnamed = sum(key.startswith(PREFIX) and value == SOURCE for key, value in entry.meta.items())
    named = {*entry.derived_from} - {*entry.supersedes}
    formed = max(len(named) + unnamed, entry.sources or 1)
    return formed + sum(move.verdict == REINFORCE for move in read_moves(entry).values())


def last_review(belief: Entry) -> str | None:
    return max(filter(None, (noted_date(belief, REVIEWED), belief.updated, belief.date)), default=None)


def is_overdue(belief: Entry, today: str) -> bool:
    days = age(last_review(belief), today)
    return days is None or days >= REVIEW_DAYS
