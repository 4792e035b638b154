"""One spelling for all Markdown that renders alike. Stored seals rely on it, so it never changes."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from memory_skill.markdown.comment import STAND_IN

_TABLE = re.compile(r"\|\s*\\?:?-+:?\s*\||-:?\s*\|\s*\\?:?-")
_TABLE_RULES = re.compile(r"\||(?<![^\s|]):?-+:?(?![^\s|])")
_MARKS = {"strong_open": "**", "strong_close": "**", "em_open": "*", "em_close": "*", "hardbreak": "\\\n"}


def rendering(markdown: str) -> str:
    """Spell Markdown in a way that depends only on what it renders as."""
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
    before, found, after = text.rpartition(STAND_IN)
    return before.rstrip() + after if found else text


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark")
    for ruler in (parser.block.ruler, parser.inline.ruler, parser.inline.ruler2):
        ruler.getRules("")  # builds its tables now: a thread that met them half built would misread
    return parser
