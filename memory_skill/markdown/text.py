"""An entry's text as it stands in the file: the escapes, and a person's wrapping."""

import re
from collections.abc import Collection

from memory_skill.markdown.figures import find_figures
from memory_skill.markdown.tags import starts_like_a_tag

LINES = "lines"  # flag: every line break in the text is meant
ESCAPED = (
    "escaped"  # flag: control characters, ampersands and the `<` of a comment like ours are written as &#x..;
)

# Git takes a file with these for binary, and editors drop or convert them. A comment like ours is ours.
_UNSAFE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff]|<(?=!--\s*(?:id:|memory-skill))"
_RULE = re.compile(r"[-*_ \t]+\n")  # after a bullet, this first line would draw a horizontal rule
_DASH = re.compile(r"[-–—](?:\s|\Z)")  # after a date, this would read as a separator
_BLOCK_START = re.compile(r"\s*(?:[-*+]\s|\d{1,9}[.)]\s|#{1,6}\s|[>|]|```|~~~)")


def normalise(text: str) -> str:
    """Normalise line endings and outer whitespace, which is all that remembering may change in a text."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def write_text(text: str) -> tuple[str, list[str]]:
    """Return the text as it is written, and the flags that the comment must carry."""
    flags = [LINES] if "\n" in text else []
    if re.search(_UNSAFE, text):
        flags.append(ESCAPED)
        text = re.sub(f"&|{_UNSAFE}", lambda match: f"&#x{ord(match[0]):x};", text)
    if figures := find_figures(text):
        text = f"{text[: figures.start()]}\\{text[figures.start() :]}"
    return ("\\" + text if _needs_backslash(text) else text), flags


def read_text(written: str, flags: Collection[str]) -> str:
    text = written if LINES in flags or "\n" not in written else unwrap(written)
    if "\\" in text:
        if text[0] == "\\" and _needs_backslash(text):
            text = text[1:]
        if (figures := find_figures(text)) and text.endswith("\\", 0, figures.start()):
            text = text[: figures.start() - 1] + text[figures.start() :]
    if ESCAPED in flags:
        text = re.sub(r"&#x([0-9a-f]{1,2}|202[89]|feff);", lambda match: chr(int(match[1], 16)), text)
    return text


def _needs_backslash(text: str) -> bool:
    bare = text.lstrip("\\")
    return bool(_RULE.match(bare) or _DASH.match(bare)) or starts_like_a_tag(bare)


def unwrap(written: str) -> str:
    """Join the lines of each paragraph. Nested lists, fences, tables and hard breaks keep theirs."""
    parts: list[str] = []
    fenced = joins = False
    for line in written.split("\n"):
        fence = line.lstrip().startswith(("```", "~~~"))
        if joins and line.strip() and not _BLOCK_START.match(line):
            parts += [" ", line.strip()]
        else:
            parts += ["\n", line if fenced else line.rstrip()]
            joins = bool(line.strip()) and not (fenced or fence or line.lstrip().startswith(("|", "#")))
        fenced ^= fence
        joins = joins and not line.endswith(("  ", "\\"))
    return "".join(parts[1:])
