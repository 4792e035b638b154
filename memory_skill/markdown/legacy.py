"""MEMORY.md as agentic-memory leaves it: holding the sections itself, or generated previews of them."""

import re
from collections.abc import Iterable

from memory_skill.markdown.blocks import COMMENT, HEADING
from memory_skill.markdown.cleanup import raw_lines
from memory_skill.markdown.document import Document, Item
from memory_skill.markdown.edit import Edit
from memory_skill.markdown.master import without_block
from memory_skill.model import BELIEFS, ENTITY_SUMMARIES, WORLD_KNOWLEDGE, Entry

_GENERATED = "<!-- Curated subset"
_PREVIEWED = (WORLD_KNOWLEDGE, BELIEFS, ENTITY_SUMMARIES)


def read_master(text: str, name: str = "") -> Document:
    """Parse a master for the entries that it holds itself. Previews, ours or agentic-memory's, are none."""
    document = Document(without_block(text), None, name)
    document.raw = raw_lines(text)
    if is_generated(text):
        document.items = [item for item in document.items if not _is_preview(item)]
    return document


def is_generated(text: str) -> bool:
    return bool(re.search(f"^{_GENERATED}", text, re.MULTILINE))


def without_generated(text: str, entries: Iterable[Entry]) -> str:
    """Remove what agentic-memory generated. A bullet that previews none of `entries` was typed, and stays."""
    edit = removing_previews(text, entries)
    document = edit.document
    for block in document.blocks:
        first = document.lines[block.start]
        if (block.kind == COMMENT and first.startswith(_GENERATED)) or re.fullmatch(
            r"\*Full section: \[\w+\.md\]\(.*\)\*", "\n".join(document.lines[block.start : block.end])
        ):
            edit.remove_lines(block.start, block.end)
    return without_empty_sections(edit.text())


def without_empty_sections(text: str) -> str:
    document = read_master(text)
    named = {heading for heading, section in document.headings if section}
    edit = Edit(document)
    for block, following in zip(document.blocks, [*document.blocks[1:], None], strict=False):
        ours = following and document.lines[following.start].startswith("<!-- memory-skill:")
        if block in named and (
            not following or ours or (following.kind == HEADING and following.level <= block.level)
        ):
            edit.remove_lines(block.start, block.end)
    return edit.text()


def removing_previews(text: str, entries: Iterable[Entry]) -> Edit:
    """Return an edit of the master that removes agentic-memory's previews of these entries."""
    document = Document(without_block(text), None)
    document.raw = raw_lines(text)
    known = [_words(" ".join((*entry.entities[:1], entry.text))) for entry in entries]
    edit = Edit(document)
    for item in filter(_is_preview, document.items):
        words = _words(re.sub(r"(?<!\S)\S*…\Z", "", item.content))
        if any(_is_within(words, other) for other in known):
            edit.remove(item)
    return edit


def _is_preview(item: Item) -> bool:
    return item.section in _PREVIEWED and not item.heading and not item.content.startswith("{")


def _words(text: str) -> list[str]:
    """Return the words outside square brackets, since agentic-memory drops those within."""
    return re.findall(r"\w+", re.sub(r"\[[^][]*\]", "", text).casefold())


def _is_within(words: list[str], others: list[str]) -> bool:
    """Tell whether `words` only leave some of `others` out, as a preview does and a typed line does not."""
    rest = iter(others)
    return all(word in rest for word in words)
