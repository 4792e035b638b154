"""How we tell our text from the person's: a marked block in their file, and a stamp on a file of ours."""

import re

from memory_skill.errors import ConfigError
from memory_skill.markdown.edit import line_ending
from memory_skill.markdown.ids import short_hash

BEGIN = "<!-- memory-skill:instructions:begin -->"
END = "<!-- memory-skill:instructions:end -->"

_STAMP = "Written by `memory-skill install` ({}). Once edited, it is left alone."
_STAMP_LINE = re.compile(
    r"\n(?:<!--|#|//) Written by `memory-skill install` \((\w+)\).*\n?"
    r'|\n  "\$comment": "Written by `memory-skill install` \((\w+)\).*'
)


def append_paragraph(text: str, paragraph: str) -> str:
    """Add a paragraph after a blank line, in a way that `cut_paragraph` undoes exactly."""
    if not text:
        addition = f"{paragraph}\n"
    else:
        addition = f"\n{paragraph}\n" if text.endswith("\n") else f"\n\n{paragraph}"
    return text + addition.replace("\n", line_ending(text))


def cut_paragraph(text: str, start: int, end: int) -> str:
    before, after = text[:start], text[end:]
    if not after:
        return re.sub(r"\r?\n\r?\n\Z", "", before)
    return re.sub(r"(?<=\n)\r?\n\Z", "", before) + re.sub(r"\A\r?\n", "", after)


def put_block(text: str, body: str) -> str:
    block = f"{BEGIN}\n\n{body}\n\n{END}"
    spans = _blocks(text)
    if not spans:
        edited = append_paragraph(text, block)
        if not _blocks(edited):
            raise ConfigError("ends inside a code fence that is never closed; close it")
        return edited
    for start, end in reversed(spans[1:]):  # a merge can double the block
        text = cut_paragraph(text, start, end)
    start, end = spans[0]
    return text[:start] + block.replace("\n", line_ending(text)) + text[end:]


def cut_block(text: str) -> str:
    for start, end in reversed(_blocks(text)):
        text = cut_paragraph(text, start, end)
    return text


def _blocks(text: str) -> list[tuple[int, int]]:
    """Return where our blocks are. Markers that someone quotes in a code fence are not ours."""
    found = list(re.finditer(rf"^({BEGIN}|{END})(?=[ \t\r]*$)", text, re.MULTILINE))
    if found:
        from markdown_it import MarkdownIt

        tokens = MarkdownIt().disable("inline").parse(text)
        fences = [range(*token.map) for token in tokens if token.type == "fence" and token.map]
        found = [m for m in found if not any(text.count("\n", 0, m.start()) in f for f in fences)]
    if [marker[0] for marker in found] != [BEGIN, END] * (len(found) // 2):
        raise ConfigError(f"has a memory-skill marker without its partner; restore the pair {BEGIN} {END}")
    return [(begin.start(), end.end()) for begin, end in zip(found[::2], found[1::2], strict=True)]


def stamped(content: str, suffix: str) -> str:
    """Add a line with a checksum, so that any later version can tell whether a person edited it."""
    line = _STAMP.format(short_hash(content))
    if suffix == ".json":  # it has no comments, so the line is the first member of its object
        return content.replace("{", f'{{\n  "$comment": "{line}",', 1)
    comment = {".toml": f"# {line}", ".js": f"// {line}"}.get(suffix, f"<!-- {line} -->")
    return f"{content}\n{comment}\n"


def has_stamp(text: str) -> bool:
    return bool(_STAMP_LINE.search(text))


def is_untouched(text: str) -> bool:
    text = text.replace("\r\n", "\n")  # git may have converted it
    found = _STAMP_LINE.search(text)
    return bool(found and (found[1] or found[2]) == short_hash(_STAMP_LINE.sub("", text)))
