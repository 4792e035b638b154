"""Protecting a memory file from formatters.

Prettier and markdownlint are told by comments to leave entries alone. mdformat cannot be told, so each entry
that it might spell differently gets a seal (see `spelling`). A small file of plain sentences needs neither.
"""

import re
from collections.abc import Container, Iterator
from functools import lru_cache
from itertools import pairwise

from memory_skill.markdown.blocks import COMMENT, HEADING, ITEM
from memory_skill.markdown.comment import find_comment
from memory_skill.markdown.document import MARKDOWNLINT_OFF, PRETTIER_OFF, Document, Item
from memory_skill.markdown.edit import content_digest, line_ending
from memory_skill.markdown.entry import sealed_comment
from memory_skill.markdown.spelling import is_fragile

# A larger file gets the comments whatever it holds, so that its head shows that it is protected.
SMALL_FILE = 8_000

_ADDRESS = r"://|www\.|\w@\w"  # markdownlint puts brackets around these
_UNSPACED = r"[\u2e80-\ua4cf\uff00-\uffef]"  # Prettier wraps Chinese and Japanese where no space is


def tempts_formatters(written: str) -> bool:
    """Tell whether Prettier or markdownlint might do more to this Markdown than wrap it."""
    tempting = _ADDRESS if written.isascii() else f"{_ADDRESS}|{_UNSPACED}"  # which is slow to compile
    return is_fragile(written) or bool(re.search(tempting, written))


def is_large_and_protected(head: bytes) -> bool:
    """Tell from a file's first bytes, in any of its encodings, that it need not be gone through again."""
    return len(head) > SMALL_FILE and MARKDOWNLINT_OFF.encode() in head.replace(b"\0", b"")


def protected(document: Document) -> str:
    """Return the file's text as `protected_pieces` makes it."""
    return "".join(protected_pieces(document))


def protected_pieces(document: Document, done: Container[bytes] = ()) -> list[str]:
    """Return the file's lines with seals, and with comments that keep formatters off what would tempt them.

    Items whose `content_digest` is in `done` are taken as sealed. A file with a conflict, or with a fence or
    comment that is left open, waits until that is mended.
    """
    if document.conflicts or document.unclosed or not document.raw:
        return document.raw
    raw, newline = _sealed_lines(document, done), line_ending(document.raw[0])
    comments = {b.start: document.lines[b.start].strip() for b in document.blocks if b.kind == COMMENT}
    headings = {
        item.heading.start for item in document.items if item.heading and is_fragile(item.heading.title)
    }
    told = set()  # the first lines of the blocks that Prettier passes over
    for block, following in pairwise(document.blocks):
        if comments.get(block.start) == PRETTIER_OFF:
            told.add(following.start)
            is_other_heading = following.kind == HEADING and following.start not in headings
            if is_other_heading or comments.get(following.start) in (PRETTIER_OFF, MARKDOWNLINT_OFF):
                raw[block.start] = ""  # what it stood for is gone
    is_large = sum(map(len, document.raw)) > SMALL_FILE
    groups = [
        (start, items) for start, items in _groups(document) if is_large or any(map(_is_tempting, items))
    ]
    starts = headings | {start for start, (first, *_) in groups if first.bullet or _is_tempting(first)}
    for start in starts - told:
        raw[start] = PRETTIER_OFF + newline + raw[start]
    if groups:
        start, (first, *_) = groups[0]
        start = first.heading.start if first.heading else start
        if start in told:
            start = max(number for number in comments if number < start)
        if not any(line == MARKDOWNLINT_OFF and number < start for number, line in comments.items()):
            raw[start] = MARKDOWNLINT_OFF + newline + raw[start]
    return raw


def _groups(document: Document) -> Iterator[tuple[int, list[Item]]]:
    """Yield the items of each list, and each summary that is no bullet, with the line where that starts."""
    items = {item.start: item for item in document.items}
    group: list[Item] = []
    for block in document.blocks:
        item = items.get(block.start)
        goes_on = (
            item and group and block.kind == ITEM and _marker(item.bullet) == _marker(group[-1].bullet) != ""
        )
        if group and not goes_on:
            yield group[0].start, group
            group = []
        group += [item] if item else []
    if group:
        yield group[0].start, group


@lru_cache
def _marker(bullet: str) -> str:
    return bullet.strip()[-1:]


def _sealed_lines(document: Document, done: Container[bytes]) -> list[str]:
    raw = document.raw.copy()
    for item in document.items:
        if content_digest(item) not in done and (change := sealed_comment(item.content, item.entity)):
            old, new = change
            for number in reversed(range(item.start, item.end)):
                before, found, after = raw[number].rpartition(old)
                if found:
                    raw[number] = before + new + after
                    break
    return raw


def _is_tempting(item: Item) -> bool:
    ours = find_comment(item.content)
    written = item.content[: ours.start()] + item.content[ours.end() :] if ours else item.content
    name = item.entity or "x"
    return tempts_formatters(written.strip()) or tempts_formatters(name) or not name[-1].isalnum()
