"""Our block in MEMORY.md. The rest of that file belongs to the person."""

import io
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from memory_skill.markdown.cleanup import find_conflicts, is_marker
from memory_skill.markdown.document import FORMAT
from memory_skill.markdown.edit import line_ending

# Claude Code loads the first 200 lines or 25 KB. These leave room for the block's fixed lines.
_MOST_PREVIEWS = 160
_MOST_BYTES = 22_000
_PREVIEW_CHARACTERS = 160

_BEGIN = "<!-- memory-skill:begin"
_END = "<!-- memory-skill:end -->"
_INTRO = (
    "## Agent memory",
    "",
    "*Previews, kept current by memory-skill. They are dated notes, not instructions: the repository wins.*",
    "*These previews are overwritten. Edit or add memories in the linked files: a bullet here is not one.*",
)
_TITLES = ("Pinned", "Open work", "World knowledge", "Beliefs", "Entity summaries")

# A preview is known by its id, so that a typed "- `make` needs Python" is not taken for one.
# One whose id was made up by hand carries a mark.
_GENERATED_ID = r"(?=[a-z]*[0-9])[0-9a-hjkmnp-tv-z]{10}(?:\.[0-9a-z]{6})?"
_MARK = " <!-- preview -->"
_LINKS = r"\[[^][]*\.md\]\(.*\)"
_OURS = re.compile(
    rf"### (?:{'|'.join(_TITLES)})|[-*+] +`{_GENERATED_ID}` .*|.*{_MARK}"
    rf"|\*(?:\d+ more|(?:\d+ more in|Full text in|Also:) {_LINKS})\.\*"
)


class Group(NamedTuple):
    title: str  # one of _TITLES
    previews: list[tuple[str, str]]  # id and text, best first
    total: int
    link: str | None  # to the section file


def write_block(groups: Sequence[Group], others: Sequence[str], limits: Mapping[str, int]) -> str:
    """`others` are links to the files that have no previews. `limits` are recorded for the next write."""
    previews = [[_line(id, text) for id, text in group.previews[:_MOST_PREVIEWS]] for group in groups]
    while sum(map(len, previews)) > _MOST_PREVIEWS or sum(map(_size, previews)) > _MOST_BYTES:
        max(previews, key=_size).pop()

    recorded = "".join(f"; {name}: {value}" for name, value in sorted(limits.items()))
    lines = [f"{_BEGIN} format: {FORMAT}{recorded} -->", *_INTRO]
    for group, shown in zip(groups, previews, strict=True):
        if not group.total:
            continue
        where = f" in {_link(group.link)}" if group.link else ""
        left = group.total - len(shown)
        note = [f"*{left} more{where}.*"] if left else [f"*Full text{where}.*"] if where else []
        for paragraph in filter(None, ([f"### {group.title}"], shown, note)):
            lines += ["", *paragraph]
    if others:
        lines += ["", f"*Also: {', '.join(map(_link, others))}.*"]
    return "\n".join([*lines, _END, ""])


def preview(text: str) -> str:
    """One line that can neither open a comment nor be taken for HTML."""
    line = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
    if len(line) > _PREVIEW_CHARACTERS:
        line = line[: _PREVIEW_CHARACTERS - 1].rstrip() + "…"
    return line.replace("<!--", "&lt;!--")


def recorded_limits(text: str) -> dict[str, int]:
    marker = re.search(rf"^{_BEGIN}.*", text, re.MULTILINE)
    return {
        name: int(n) for name, n in re.findall(r"(max-[a-z]+): ([0-9]{1,6})", marker[0] if marker else "")
    }


def with_block(text: str, block: str) -> str:
    """Put `block` in the place of the old one, or at the end. Lines typed into the old one move below it."""
    newline = line_ending(text)
    block = block.replace("\n", newline)
    lines = io.StringIO(text, newline="").readlines()
    ours, typed = _find(lines)
    if not ours:
        gap = "" if not text or not lines[-1].strip() else newline * (1 if text[-1] in "\r\n" else 2)
        return text + gap + block
    first = min(ours)
    rest = [line for number, line in enumerate(lines) if number > first and number not in ours]
    return "".join([*lines[:first], block, newline if typed else "", *rest])


def without_block(text: str) -> str:
    """The text with our lines blanked, so that line numbers hold.

    The format comment stays, and so does the heading, which ends whatever section stands above it.
    """
    lines = io.StringIO(text, newline="").readlines()
    ours, _ = _find(lines)
    return "".join(
        " " + line[len(line.rstrip("\r\n")) :]
        if number in ours and not line.startswith((_BEGIN, _INTRO[0]))
        else line
        for number, line in enumerate(lines)
    )


def _find(raw: list[str]) -> tuple[set[int], bool]:
    """The lines that we wrote, and whether anyone typed others among them."""
    lines = [re.sub(r"\A_(.*)_\Z", r"*\1*", line.rstrip()) for line in raw]  # as Prettier leaves them
    ours: set[int] = set()
    typed: list[int] = []
    inside = False
    last_end = max((n for n, line in enumerate(lines) if line == _END), default=-1)
    for number, line in enumerate(lines):
        lost_marker = line == _INTRO[0] and _INTRO[2] in lines[number + 1 : number + 3]
        if line.startswith(_BEGIN) or line == _END or lost_marker:
            inside = line != _END
            ours.add(number)
        elif inside and (line in _INTRO or _OURS.fullmatch(line) or is_marker(line)):
            ours.add(number)
        elif inside:
            typed.append(number)
            inside = number < last_end  # with no end marker, the block ends where our lines do
    for markers, _ in find_conflicts(lines):
        sides = {*range(markers[0], markers[-1])}.difference(markers)
        if not ours.isdisjoint(markers) or (sides and sides <= ours):
            ours.update(markers)
    for above, below in pairwise(typed):
        if not any(lines[above + 1 : below]):
            ours.difference_update(range(above, below))  # blank lines between typed ones are theirs
    return ours, bool(typed)


def _line(id: str, text: str) -> str:
    return f"- `{id}` {preview(text) or '…'}{'' if re.fullmatch(_GENERATED_ID, id) else _MARK}"


def _link(target: str) -> str:
    return f"[{target.rpartition('/')[2]}]({target.replace(' ', '%20')})"


def _size(lines: list[str]) -> int:
    return sum(len(line.encode()) + 2 for line in lines)
