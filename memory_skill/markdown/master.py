"""Our block in MEMORY.md. The rest of that file belongs to the person."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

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
    "*To add a memory by hand, add a bullet to one of the linked files.*",
)
_TITLES = ("Pinned", "Open work", "World knowledge", "Beliefs", "Entity summaries")
_OURS = re.compile(
    rf"\s*\Z|### ({'|'.join(_TITLES)})\Z|- `[\w.-]+` |\*(\d+ more|Full text|Also)\b.*\*\Z|([<=>|])\3{{6}}"
)


class Group(NamedTuple):
    title: str  # one of _TITLES
    previews: list[tuple[str, str]]  # id and text, best first
    total: int
    link: str | None  # to the section file


def write_block(groups: Sequence[Group], others: Sequence[str], limits: Mapping[str, int]) -> str:
    """`others` are links to the files that have no previews. `limits` are recorded for the next write."""
    previews = [
        [f"- `{id}` {preview(text)}" for id, text in group.previews[:_MOST_PREVIEWS]] for group in groups
    ]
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
    """The text with our lines blanked, so that line numbers hold. The format comment stays."""
    lines = io.StringIO(text, newline="").readlines()
    ours, _ = _find(lines)
    return "".join(
        line[len(line.rstrip("\r\n")) :] if number in ours and not line.startswith(_BEGIN) else line
        for number, line in enumerate(lines)
    )


def _find(lines: list[str]) -> tuple[set[int], bool]:
    """The lines that we wrote, and whether anyone typed others among them."""
    ours: set[int] = set()
    typed = inside = False
    last_end = max((n for n, line in enumerate(lines) if line.startswith(_END)), default=-1)
    for number, raw in enumerate(lines):
        line = raw.rstrip()
        if line.startswith(_BEGIN) or line == _END:
            inside = line != _END
            ours.add(number)
        elif inside and (line in _INTRO or _OURS.match(line)):
            ours.add(number)
        elif inside:
            typed = True
            inside = number < last_end  # with no end marker, the block ends where our lines do
    return ours, typed


def _link(target: str) -> str:
    return f"[{target.rpartition('/')[2]}]({target.replace(' ', '%20')})"


def _size(lines: list[str]) -> int:
    return sum(len(line.encode()) + 2 for line in lines)
