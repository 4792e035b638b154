"""Getting an entry's exact characters back after a formatter has spelled its Markdown another way.

A formatter changes how Markdown is spelled, but not what it renders as. So a *seal* in the entry's comment,
such as `cd81wm/72/9.0.%5C`, records a digest of the characters as written, and the few edits that lead from
their rendering back to them. An edit by a person changes the rendering, and the seal then fits no more.
"""

import re
from urllib.parse import quote, unquote

from memory_skill.markdown.ids import short_hash

_DIGEST_LENGTH = 6
# Code spans, bold words and snake_case, in the spelling that every formatter keeps.
_STEADY = re.compile(
    r"(?<![`\\])`[^`\s](?:[^`\n\t]*[^`\s])?`(?!`)"
    r"|(?<![^\s(])\*\*[^\W_](?:[\w ,.'/-]*[^\W_])?(?:[.:]\*\*(?!\S)|\*\*(?![\w*]))"
    r"|(?<=[^\W_])_(?=[^\W_])"
)
_CONTEXT = re.compile(r"(?:\*\*[\d-]+\*\* )?(?:\[[a-z][a-z0-9-]+\] )?")
_SPECIAL = re.compile(r"[\\*_`\[\]]|[^\S ]|  |<\S|&[#\w]+;|~~|\A(?:[-+>#=]|\d+[.)] )")
_EDIT = re.compile(r"([0-9]{1,6})(?:\.([0-9]{1,6})\.(.*))?")


def is_fragile(written: str) -> bool:
    """Tell whether a formatter might do more to this Markdown than wrap it."""
    context = _CONTEXT.match(written)
    written = written[context.end() if context else 0 :]
    return bool(_SPECIAL.search(written) and _SPECIAL.search(_STEADY.sub("x", written)))


def seal(written: str, in_place: str) -> str:
    """Return the seal of `written`. `in_place` is the same Markdown with what follows it in the file."""
    from difflib import SequenceMatcher

    from memory_skill.markdown.rendering import rendering

    old, new = (re.findall(r"\w+|\W", text) for text in (rendering(in_place), written))
    edits, kept = [], 0
    for change, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        length, put = sum(map(len, old[start:end])), "".join(new[new_start:new_end])
        if change == "equal":
            kept += length
            continue
        spelled = quote(put, safe="", errors="replace").replace("-", "%2D")
        edits.append(str(kept) if (length, put) == (1, "\n") else f"{kept}.{length}.{spelled}")
        kept = 0
    return "/".join([short_hash(written, _DIGEST_LENGTH), *edits])


def is_intact(written: str, sealed: str) -> bool:
    """Tell whether `written` has the very characters that were sealed."""
    return short_hash(written, _DIGEST_LENGTH) == sealed[:_DIGEST_LENGTH]


def restore(in_place: str, sealed: str) -> str | None:
    """Return the characters that were sealed, or None if `in_place` no longer renders as they did."""
    from memory_skill.markdown.rendering import rendering

    rendered = rendering(in_place)
    parts, position = [], 0
    for edit in filter(None, map(_EDIT.fullmatch, sealed.split("/")[1:])):
        end = position + int(edit[1])
        parts += [rendered[position:end], unquote(edit[3]) if edit[2] else "\n"]
        position = end + int(edit[2] or 1)
    written = "".join(parts) + rendered[position:]
    return written if is_intact(written, sealed) else None
