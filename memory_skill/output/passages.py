"""Entries within a budget. One that is too long becomes its title and the passage that matches."""

from collections.abc import Collection, Sequence

from memory_skill.model import Entry
from memory_skill.output.fence import byline, harmless
from memory_skill.output.lines import CUT, entry_head, entry_line, shortened, size, title_of

RECALL_BYTES = 6_000  # the text of a search: five whole entries of ordinary length

SHORTEST_LINE = 360  # bytes; below this the head, the title and the command leave no room for a sentence
_SHORTEST_PASSAGE = 80


def fitted_lines(
    entries: Sequence[Entry],
    query: str,
    room: int,
    known: Collection[str] = (),
    *,
    longest: int | None = None,
    credited: bool = True,
) -> list[str]:
    """Return a masked line for each of the first entries, as many as fit in `room` bytes with line breaks.

    Short entries stay whole, and the long ones share what is left, up to `longest` bytes each.
    """
    lines: list[tuple[Entry, str, str]] = []
    least = 0
    for entry in entries:
        line = harmless(entry_line(entry), known)
        credit = byline(entry, known) if credited else ""
        if (least := least + min(size(line + credit), SHORTEST_LINE) + 1) > room:
            break
        lines.append((entry, line, credit))
    share = _share([size(line + credit) for _, line, credit in lines], room - len(lines))
    share = min(share, longest or share)
    return [
        _within(entry, line, query, share - size(credit), known) + credit for entry, line, credit in lines
    ]


def _share(sizes: list[int], room: int) -> int:
    """Return the greatest size to which the longer ones can be cut, for all to fit in `room`."""
    for done, each in enumerate(sorted(sizes)):
        if each > (share := room // (len(sizes) - done)):
            return share
        room -= each
    return max(sizes, default=0)


def _within(entry: Entry, line: str, query: str, most_bytes: int, known: Collection[str]) -> str:
    """Return the entry's line if it fits. Else give its title, a passage, and the command for the rest."""
    if size(line) <= most_bytes:
        return line
    head, rest = harmless(entry_head(entry), known), f" (rest: `memory-skill show {entry.id}`)"
    text, title = line.removeprefix(head).strip(), harmless(title_of(entry, known))
    title += ":" if entry.title else "" if title.endswith(CUT) else CUT
    room = most_bytes - size(f"{head} {title} {CUT}{CUT}{rest}")
    if room < _SHORTEST_PASSAGE:
        return shortened(line, most_bytes - size(rest)) + rest
    passage = _passage(text, query, room)
    if not entry.title and text.find(passage) < len(title):  # the title is only the start of the passage
        return f"{head} {shortened(text, most_bytes - size(f'{head} {rest}'))}{rest}"
    before = CUT if entry.title and not text.startswith(passage) else ""
    after = "" if text.endswith(passage) or passage.endswith((".", "。")) else CUT
    return f"{head} {title} {before}{passage}{after}{rest}"


def _passage(text: str, query: str, room: int) -> str:
    from memory_skill.search.passages import best_passage

    return best_passage(text, query, room)
