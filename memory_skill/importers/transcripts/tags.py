"""Blocks that a host or a hook wrapped in tags and mixed into a message."""

import re
from typing import NamedTuple


class Split(NamedTuple):
    outside: str
    inside: str


def split_tagged(text: str, names: str) -> Split:
    """Separate the blocks in any of these tags (`a|b`) from the rest of the text.

    Some hosts write the angle brackets as entities, and some cut a long block short. So a block that
    starts a line and never closes runs to the end, while a tag named in mid-sentence is only text.
    """
    if not any(name in text for name in names.split("|")):
        return Split(text, "")
    outside, inside, position = [], [], 0
    opened: re.Match[str] | None = None
    for tag in re.finditer(rf"(?:<|&lt;)(/?)({names})(?:\s[^<>\n]{{0,400}}?)?(?:>|&gt;)", text):
        if not tag[1]:
            opened = opened if opened and _starts_line(opened) else tag
        elif opened and opened[2] == tag[2]:
            outside.append(text[position : opened.start()])
            inside.append(text[opened.end() : tag.start()])
            position, opened = tag.end(), None
    if opened and _starts_line(opened) and text.startswith(("\n", "\r"), opened.end()):
        return Split(
            "".join([*outside, text[position : opened.start()]]), "\n".join([*inside, text[opened.end() :]])
        )
    return Split("".join([*outside, text[position:]]), "\n".join(inside))


def _starts_line(tag: re.Match[str]) -> bool:
    return tag.start() == 0 or tag.string[tag.start() - 1] == "\n"
