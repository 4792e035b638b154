"""Values that a name gives away: `DB_PASSWORD=...`, `"apiKey": "..."`, "the admin password is ...".

How odd a value must look depends on what else could stand there. After `PASSWORD=` any word is the
password, while after `password:` a word is more likely a variable or the rest of a sentence.
"""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from memory_skill.gate import secret_names as names
from memory_skill.gate import secret_shapes as shapes
from memory_skill.gate.secret_names import KEY, PASSWORD, SECRET, TOKEN
from memory_skill.gate.secret_shapes import Span

KINDS = (KEY, PASSWORD, SECRET, TOKEN)

# For a chosen value under a name such as `token`, which also labels words in parsers and language models.
_MIN_CHOSEN_TOKEN = 10
_MIN_TOKEN_DIGITS = 4
_LONGEST_NAME = 60

_KEYWORDS = ("pass", "pw", "secret", "token", "key", "auth", "cred")
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
# A keyword and the rest of its name. Then, looking ahead so that no other name is skipped, the link to
# the value: an operator, the words of a sentence, or just a space.
_HEAD = (
    rf"(?:{'|'.join(_KEYWORDS)})[\w.-]{{0,30}}+"
    r"""(?=(?P<link>[\\"'`*\]]{0,3}+(?:"""
    r"(?:: ?str(?:ing)?)?[ \t]{0,20}+(?P<sign>=>|:=|=(?!=)|:(?!:))"
    r"""(?:\*\* |\s{1,40}(?=["']))?"""
    r"|(?: (?:for|of|on|in|to)(?: [^ \n]{1,40}?){1,6}?)?(?P<verb> is:?| was| to| \||:)(?: now| set to)? "
    r"| )[ \t]{0,20}+))"
)
_QUOTED = r"""(["'`])(?P<value>(?:(?!\1)[^\n\\]|\\.)*+)\1"""
_QUOTED_IN_JSON = r'\\"(?P<value>(?:[^"\n\\]|\\[^"])*+)\\"'
# Ends at a space, a quote, an escaped line break, a closing tag or the next `name=` of a list.
_BARE = r"""["'`]?(?P<value>(?:[^\s"'`&;,\\<]|[&;,](?![A-Za-z_.]{3,40}=)|\\(?![nrt"])|<(?!/))+)"""

# Markup, manifests and calls, which keep the name and the value apart: a literal, and the pattern.
_PAIRS = (
    ("</", r"<(?P<name>[\w.-]{1,60}+)>(?P<value>[^<>\s]{1,500}+)</"),
    ("<value>", r"<name>(?P<name>[\w.-]{1,100}+)</name>\s{0,40}<value>(?P<value>[^<>\s]{1,500}+)<"),
    (" value: ", r"""name: "?(?P<name>[\w.-]{1,60}+)"?\s{1,40}value: ["']?(?P<value>[^\s"']+)"""),
    ('"value"', r'"(?:name|key)": ?"(?P<name>[\w.-]{1,60}+)",\s{0,40}"value": ?"(?P<value>[^\s"]+)'),
    (' value="', r'(?:name|key)="(?P<name>[\w.-]{1,60}+)" value="(?P<value>[^\s"]+)'),
    ('", "', r'\("(?P<name>[\w.-]{1,100}+)", "(?P<value>[^"\s]{1,500}+)"\)'),
    ('("', r'\.(?:set|with)(?P<name>\w{1,60}+)\("(?P<value>[^"\s]{1,500}+)"\)'),
)


def spans(text: str) -> Iterator[Span]:
    lowered = shapes.lower_in_place(text)
    if any(keyword in lowered for keyword in _KEYWORDS):
        yield from _after_names(text, lowered)
        yield from _in_pairs(text, lowered)


def _in_pairs(text: str, lowered: str) -> Iterator[Span]:
    for literal, pattern in _PAIRS:
        for match in re.finditer(pattern, lowered) if literal in lowered else ():
            name, (start, end) = text[slice(*match.span("name"))], match.span("value")
            if kind := _judge(name, text[start:end], literal=False):
                yield kind, start, end


def _after_names(text: str, lowered: str) -> Iterator[Span]:
    covered = 0
    for head, following in pairwise(chain(re.finditer(_HEAD, lowered), [None])):
        if head is None or (start := head.end("link")) < covered:
            continue
        # Judging stops at the next name, or `token=token=token=` would be read again from each of them.
        limit = following.end("link") if following and following.start() >= start else len(text)
        if kind := _kind_after(head, text, min(limit, start + shapes.JUDGED_LENGTH)):
            start, covered, _ = _value_at(text, start, len(text))
            yield kind, start, covered


def _kind_after(head: re.Match[str], text: str, limit: int) -> str | None:
    if not (head["sign"] or names.ends_with_keyword(head[0])):
        return None
    name = _name_at(text, head)
    if head["sign"] and not (names.kind_of(name) or names.is_vague(name)):
        return None
    start, end, quoted = _value_at(text, head.end("link"), limit)
    value = text[start:end]
    if head["link"] == ":" and text.endswith(":" + name, 0, head.end()):
        return None  # One field of an ARN or of a cache key.
    if head["sign"]:
        return _judge(name, value, literal=quoted or (head["link"] == "=" and _sets_word(name, text, end)))
    kind = _judge(name, value, literal=quoted and bool(head["verb"]) and " " not in value)
    is_linked = head["verb"] or kind == PASSWORD or name.startswith("-")
    return kind if kind and (is_linked or shapes.is_random(value)) else None


def _sets_word(name: str, text: str, end: int) -> bool:
    """Whether `name=word` sets a literal, as in a shell. In a call, `password=word` passes a variable."""
    if name.isupper() or name.startswith("-"):
        return True
    value = text[text.rfind("=", 0, end) + 1 : end]
    return value.isalpha() and value.islower() and not text.startswith((",", ")"), end)


def _name_at(text: str, head: re.Match[str]) -> str:
    """Return the whole name around a keyword. A lone "key", "token" or "pass" takes the word before it."""
    floor = max(0, head.start() - _LONGEST_NAME)
    before = head.string[floor : head.start()].rstrip(_NAME_CHARACTERS)
    if head.string[floor + len(before) : head.end()] in ("key", "token", "pass") and before.endswith(" "):
        before = before[:-1].rstrip(_NAME_CHARACTERS)
    name = text[floor + len(before) : head.end()]
    return name.removeprefix("n") if before.endswith("\\") else name


def _value_at(text: str, start: int, limit: int) -> tuple[int, int, bool]:
    """Return the start and end of the value at `start`, and whether it is a string literal."""
    if text.startswith(('"', "'", "`", '\\"'), start):
        pattern = _QUOTED_IN_JSON if text[start] == "\\" else _QUOTED
        if match := re.compile(pattern).match(text, start):
            return *match.span("value"), text[start] != "`"
    word = text[start : start + shapes.MIN_KEY].partition(" ")[0].rstrip(".,")
    if (
        word.isalpha()
        and len(word) < shapes.MIN_KEY - 1
        and text.startswith((" ", ". ", ", "), start + len(word))
    ):
        return start, start + len(word), False  # Plain prose needs no pattern compiled.
    if not (match := re.compile(_BARE).match(text, start, limit)):
        return start, start, False
    return match.start("value"), match.start("value") + len(match["value"].rstrip(".,;:?)]}")), False


def _judge(name: str, value: str, *, literal: bool) -> str | None:
    """Return the kind of secret that `value` is under `name`. A `literal` cannot be a variable or prose."""
    if len(value) < shapes.MIN_LITERAL or (not literal and shapes.is_plain_word(value)):
        return None
    kind = names.kind_of(name)
    if not (kind or names.is_vague(name)) or shapes.is_stand_in(value):
        return None
    if kind is None:
        return KEY if shapes.is_mixed_key(value) else None
    return kind if _fits(kind, name, value, literal) else None


def _fits(kind: str, name: str, value: str, literal: bool) -> bool:
    if not names.ends_with_keyword(name):
        return shapes.is_password_like(value) and (kind == PASSWORD or shapes.is_random(value))
    if kind in (TOKEN, KEY):
        is_phrase = literal and name.isupper() and shapes.is_passphrase(value)
        return is_phrase or _is_token_like(value)
    if not literal:
        return shapes.is_password_like(value) or (kind == PASSWORD and shapes.is_passphrase(value))
    if " " in value:  # Under a name in lower case, this is a label or a message.
        return kind == PASSWORD and (name.isupper() or "phrase" in name.lower())
    return kind == PASSWORD or len(value) >= shapes.MIN_PASSWORD


def _is_token_like(value: str) -> bool:
    """Whether `value` could be a token. Words with small numbers, as in `test-token-2`, are a label."""
    if value.isdigit():
        return len(value) >= shapes.MIN_KEY
    if len(value) < _MIN_CHOSEN_TOKEN or not shapes.is_password_like(value) or shapes.is_identifier(value):
        return False
    return shapes.is_gibberish(value) or sum(map(str.isdigit, value)) >= _MIN_TOKEN_DIGITS
