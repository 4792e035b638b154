"""Getting an entry's exact characters back after a formatter has spelled its Markdown another way.

A formatter changes how Markdown is spelled, but not what it renders as. So a *seal* in the entry's comment,
such as `cd81wm/72/9.0.%5C`, records a digest of the characters as written, and the few edits that lead from
their rendering back to them. An edit by a person changes the rendering, and the seal then fits no more.
"""

import re
from difflib import SequenceMatcher
from functools import cache
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from memory_skill.markdown.ids import short_hash

COMMENT = "<!--id-->"  # stands for our comment, which changes how the Markdown before it is read

_DIGEST_LENGTH = 6
# Code spans, bold words and snake_case, in the spelling that every formatter keeps.
_STEADY = re.compile(
    r"(?<![`\\])`[^`\s](?:[^`\n\t]*[^`\s])?`(?!`)"
    r"|(?<![^\s(])\*\*[^\W_](?:[\w ,.'/-]*[^\W_])?(?:[.:]\*\*(?!\S)|\*\*(?![\w*]))"
    r"|(?<=[^\W_])_(?=[^\W_])"
)
_CONTEXT = re.compile(r"(?:\*\*[\d-]+\*\* )?(?:\[[a-z][a-z0-9-]+\] )?")
_SPECIAL = re.compile(r"[\\*_`\[\]]|[^\S ]|  |<\S|&[#\w]+;|~~|\A(?:[-+>#=]|\d+[.)] )")
_TABLE = re.compile(r"\|\s*\\?:?-+:?\s*\||-:?\s*\|\s*\\?:?-")
_TABLE_RULES = re.compile(r"\||(?<![^\s|]):?-+:?(?![^\s|])")
_EDIT = re.compile(r"([0-9]{1,6})(?:\.([0-9]{1,6})\.(.*))?")
_MARKS = {"strong_open": "**", "strong_close": "**", "em_open": "*", "em_close": "*", "hardbreak": "\\\n"}


def is_fragile(written: str) -> bool:
    """Tell whether a formatter might do more to this Markdown than wrap it."""
    context = _CONTEXT.match(written)
    written = written[context.end() if context else 0 :]
    return bool(_SPECIAL.search(written) and _SPECIAL.search(_STEADY.sub("x", written)))


def seal(written: str, in_place: str) -> str:
    """Return the seal of `written`. `in_place` is the same Markdown with what follows it in the file."""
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
    rendered = rendering(in_place)
    parts, position = [], 0
    for edit in filter(None, map(_EDIT.fullmatch, sealed.split("/")[1:])):
        end = position + int(edit[1])
        parts += [rendered[position:end], unquote(edit[3]) if edit[2] else "\n"]
        position = end + int(edit[2] or 1)
    written = "".join(parts) + rendered[position:]
    return written if is_intact(written, sealed) else None


def rendering(markdown: str) -> str:
    """Spell Markdown in a way that depends only on what it renders as. Stored seals rely on this spelling."""
    parser = _parser()
    tokens: list[Token] = []
    parser.block.parse(markdown + "\n", parser, {}, tokens)
    parts: list[str] = []
    lists: list[str] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        gap = "" if before and before.type in ("list_item_open", "blockquote_open") else "\n\n"
        match token.type:
            case "bullet_list_open" | "ordered_list_open":
                lists.append("- " if token.tag == "ul" else f"{token.attrs.get('start', 1)}. ")
            case "bullet_list_close" | "ordered_list_close":
                lists.pop()
            case "list_item_open":
                parts.append("\n" + "  " * (len(lists) - 1) + lists[-1])
            case "inline":
                parts.append(_inline(token.content).strip())
            case "fence" | "code_block":
                parts.append(f"{gap}```{token.info.strip()}\n{_without_comment(token.content).rstrip()}\n```")
            case "html_block":
                parts.append(gap + " ".join(token.content.split()))
            case "heading_open":
                parts.append(f"{gap}{'#' * int(token.tag[1])} ")
            case "paragraph_open" | "blockquote_open" | "hr":
                parts.append(gap + {"blockquote_open": "> ", "hr": "---"}.get(token.type, ""))
    return _without_comment("".join(parts)).strip()


def _inline(markdown: str) -> str:
    parser = _parser()
    parts: list[str] = []
    ends: list[str] = []  # of the links that are open
    prose, in_table = "", bool(_TABLE.search(markdown))
    for token in parser.inline.parse(markdown, parser, {}, []):
        if token.type in ("text", "text_special", "softbreak"):
            prose += token.content if token.type != "softbreak" else " "
            continue
        parts.append(_prose(prose, in_table))
        prose = ""
        title = f' "{token.attrs["title"]}"' if "title" in token.attrs else ""
        match token.type:
            case "code_inline":
                parts.append(f"`{token.content}`")
            case "link_open":
                parts.append("<" if token.info == "auto" else "[")
                ends.append(">" if token.info == "auto" else f"]({token.attrs['href']}{title})")
            case "link_close":
                parts.append(ends.pop())
            case "image":
                parts.append(f"![{_inline(token.content)}]({token.attrs['src']}{title})")
            case _:
                parts.append(_MARKS.get(token.type) or " ".join(token.content.split()))
    return "".join([*parts, _prose(prose, in_table)])


def _prose(text: str, in_table: bool) -> str:
    """Collapse spaces. A table loses its rules too: one formatter pads them, another wraps them."""
    return re.sub(r"\s+", " ", _TABLE_RULES.sub(" ", text) if in_table else text)


def _without_comment(text: str) -> str:
    before, found, after = text.rpartition(COMMENT)
    return before.rstrip() + after if found else text


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark")
    for ruler in (parser.block.ruler, parser.inline.ruler, parser.inline.ruler2):
        ruler.getRules("")  # builds its tables now: a thread that met them half built would misread
    return parser
