"""Secrets that only their surroundings give away: assignments, sentences, URLs, headers and commands.

Patterns run on the text in lower case, which is much quicker than ignoring case. Each is compiled only
when its literal is there, and every repeat before a part that can fail is bounded.
"""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from memory_skill.gate import secret_shapes as shapes
from memory_skill.gate.secret_names import KEY, PASSWORD, SECRET, TOKEN, ends_with_keyword, kind_of
from memory_skill.gate.secret_shapes import Span

URL_PASSWORD = "credentials in a URL"
HEADER = "authorization header"
KINDS = (KEY, PASSWORD, SECRET, TOKEN, URL_PASSWORD, HEADER)

# Where only a password can stand, even a PIN counts.
_MIN_LITERAL = 4
# A chosen value under a name such as `token`, which also labels words in parsers and language models.
_MIN_CHOSEN_TOKEN = 10

_KEYWORDS = ("pass", "pwd", "secret", "token", "key", "auth", "cred")
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
_LONGEST_NAME = 60
_NAME = r"(?:pass|pwd|secret|token|key|auth|cred)[\w.-]{0,30}+"
# From a name to its value: an operator, perhaps after a closing quote and a type, or the words of a sentence.
_LINK = (
    r"""[\\"'`*\]]{0,3}+(?:(?:: ?str(?:ing)?)?[ \t]{0,20}+(?P<sign>=>|:=|=(?!=)|:(?!:))"""
    r"(?:\*\* )?"
    r"|(?: (?:for|of|on|in|to)(?: [^ \n]{1,40}+){1,6}?)?"
    r"(?P<verb> is:?| was| to|:)(?: now| set to)? | )[ \t]{0,20}+"
)
_QUOTED = r"""\\?(["'`])(?P<value>(?:(?!\1)[^\n\\]|\\(?!\1).)*+)\\?\1"""
_BARE = r"""["'`]?(?P<value>(?:[^\s"'`&;,\\<]|[&;,](?![\w.-]{1,40}=)|\\(?![nrt"])|<(?!/))+)"""
_WORD = r"""["']?(?P<value>[^\s"'`]{1,200})"""

# Places where only a secret can stand: the kind, a literal to look for, and the pattern.
_SLOTS = (
    (
        URL_PASSWORD,
        "://",
        r"""://[^\s/:"'\[]{0,100}+:(?!\d{1,5}[/?,])(?P<value>[^\s/"]{1,200}|[^\s@":]{1,200})@[\w\[$<{]""",
    ),
    (PASSWORD, "jdbc:oracle", r"jdbc:oracle:\w{1,10}:\w{1,60}/(?P<value>[^\s@]{1,200})@"),
    (
        PASSWORD,
        "curl ",
        r"""curl [^\n|;]{0,300}?(?<= )(?:-[a-z]{0,4}u ?|--user[ =])["']?[^\s:]{0,100}+:""" + _WORD,
    ),
    (PASSWORD, "sshpass -p", r"sshpass -p ?" + _WORD),
    (PASSWORD, " login ", r"(?:docker|podman|az|registry|oc) login [^\n|;]{0,200}?(?<= )-p " + _WORD),
    (PASSWORD, "redis-cli ", r"redis-cli [^\n|;]{0,200}?(?<= )-a " + _WORD),
    (PASSWORD, " -p", r"(?:mysql|mariadb)[a-z]{0,5} (?:-[^\n|;]{0,200}? )?-p(?!\d{1,5}\b|assword)" + _WORD),
    (PASSWORD, "identified ", r"identified (?:with \w{1,40} )?by '(?P<value>[^'\n]{1,200})'"),
    (PASSWORD, "password '", r"(?:with|login|encrypted) password '(?P<value>[^'\n]{1,200})'"),
    (HEADER, "basic ", r"""authorization["':= ]{1,6}basic (?P<value>[a-z0-9+/]{8,}=*)"""),
)
# Places where a word can stand too, so the value must look generated.
_KEY_SLOTS = (
    (URL_PASSWORD, "://", r"://(?P<value>[\w-]{20,200}+)(?::|:x-oauth-basic)?@"),
    (URL_PASSWORD, "sig=", r"[?&;]sig=(?P<value>[\w%+/=]{30,})"),
    (URL_PASSWORD, "signature=", r"[?&;-]signature=(?P<value>[\w%+/=]{20,})"),
    (URL_PASSWORD, "key=", r"[?&]key=(?P<value>[\w-]{30,})"),
    (HEADER, "bearer ", r"bearer (?P<value>[\w.~+/|-]{15,}[\w/+-]=*)"),
    (
        HEADER,
        "authorization",
        r"""authorization["']?[:=] ?["']?(?:[a-z]{1,10} )?(?P<value>[\w.+/-]{15,}[\w/+-]=*)""",
    ),
    (TOKEN, "sess", r"sess(?:ionid|id|ion)=(?P<value>[\w%.+/-]{24,})(?<!-[0-9a-f]{12})"),
)
# Assignments in markup and manifests, with the name and the value apart: a literal, and the pattern.
_PAIRS = (
    ("</", r"<(?P<name>[\w.-]{1,60}+)>(?P<value>[^<>\s]{1,500}+)</"),
    ("<value>", r"<name>(?P<name>[\w.-]{1,100}+)</name>\s{0,40}<value>(?P<value>[^<>\s]{1,500}+)<"),
    ("value", r"""(?:name|key)"?[:=] ?"?(?P<name>[\w.-]{1,60}+)"?,?\s{1,40}"?value"?[:=] ?""" + _WORD),
    ('", "', r'"(?P<name>[\w.-]{1,100}+)", "(?P<value>[^"\s]{1,500}+)"\)'),
)


def spans(text: str) -> Iterator[Span]:
    # This one letter grows in lower case, which would shift every offset after it.
    lowered = text.replace("İ", "i").lower()
    yield from _in_slots(text, lowered)
    if any(keyword in lowered for keyword in _KEYWORDS):
        yield from _after_names(text, lowered)
        yield from _in_pairs(text, lowered)


def _in_slots(text: str, lowered: str) -> Iterator[Span]:
    for slots, fits in ((_SLOTS, _is_long_enough), (_KEY_SLOTS, shapes.is_random)):
        for kind, literal, pattern in slots:
            if literal not in lowered or (pattern.startswith("://") and "@" not in text):
                continue
            for match in re.finditer(pattern, lowered):
                start, end = match.span("value")
                if fits(text[start:end]) and not shapes.is_stand_in(text[start:end]):
                    yield kind, start, end


def _is_long_enough(value: str) -> bool:
    return len(value) >= _MIN_LITERAL


def _in_pairs(text: str, lowered: str) -> Iterator[Span]:
    for literal, pattern in _PAIRS:
        if literal in lowered:
            for match in re.finditer(pattern, lowered):
                name, (start, end) = text[slice(*match.span("name"))], match.span("value")
                if kind := _judge(name, text[start:end], literal=False):
                    yield kind, start, end


def _after_names(text: str, lowered: str) -> Iterator[Span]:
    """Values that follow a telling name, in an assignment or in a sentence."""
    covered = 0
    heads = re.finditer(f"({_NAME}){_LINK}", lowered)
    for head, following in pairwise(chain(heads, [None])):
        if head is None or head.end() < covered:
            continue
        # Judging stops at the next name, or `token=token=token=` would be read again from each of them.
        start, end, quoted = _value_at(text, head.end(), following.end() if following else len(text))
        value, name = text[start:end], _name_at(text, lowered, *head.span(1))
        tight = head["sign"] == "=" and " " not in head[0]
        literal = bool(head["sign"] or head["verb"]) if quoted else tight and _is_shell_name(name)
        said = not head["sign"]
        if (said and not ends_with_keyword(name)) or not (kind := _judge(name, value, literal=literal)):
            continue
        if (
            said
            and not head["verb"]
            and kind != PASSWORD
            and not name.startswith("-")
            and not shapes.is_random(value)
        ):
            continue
        start, covered, _ = _value_at(text, head.end(), len(text))
        yield kind, start, covered


def _is_shell_name(name: str) -> bool:
    """Whether `name=word` sets a literal. In code, `password=word` passes a variable."""
    return name.isupper() or name.startswith("-") or name in ("Password", "Pwd")


def _name_at(text: str, lowered: str, start: int, end: int) -> str:
    """The whole name around a keyword. A lone "key" or "token" takes the word before it: "API key"."""
    floor = max(0, start - _LONGEST_NAME)
    before = lowered[floor:start].rstrip(_NAME_CHARACTERS)
    if lowered[floor + len(before) : end] in ("key", "token") and before.endswith(" "):
        before = before[:-1].rstrip(_NAME_CHARACTERS)
    return text[floor + len(before) : end]


def _value_at(text: str, start: int, limit: int) -> tuple[int, int, bool]:
    """The start and end of the value at `start`, and whether it is in quotes."""
    if text.startswith(('"', "'", "`", '\\"'), start) and (match := re.compile(_QUOTED).match(text, start)):
        return *match.span("value"), text[start] != "`"
    if not (match := re.compile(_BARE).match(text, start, limit)):
        return start, start, False
    return match.start("value"), match.start("value") + len(match["value"].rstrip(".,;:?)]}")), False


def _judge(name: str, value: str, *, literal: bool) -> str | None:
    """The kind of secret that `value` is under `name`. A `literal` cannot be a variable or prose."""
    if len(value) < _MIN_LITERAL or (not literal and value.isalpha() and len(value) < shapes.MIN_KEY):
        return None
    kind = kind_of(name)
    return kind if kind and _fits(kind, name, value, literal) and not shapes.is_stand_in(value) else None


def _fits(kind: str, name: str, value: str, literal: bool) -> bool:
    if not ends_with_keyword(name):
        return shapes.is_password_like(value) and (kind == PASSWORD or shapes.is_random(value))
    if kind in (TOKEN, KEY):
        return len(value) >= _MIN_CHOSEN_TOKEN and shapes.is_password_like(value)
    if literal and " " not in value:
        return kind == PASSWORD or len(value) >= shapes.MIN_PASSWORD
    if literal:
        return (
            kind == PASSWORD
            and value.count(" ") >= 3
            and {*shapes.words(value)}.isdisjoint(shapes.words(name))
        )
    return shapes.is_password_like(value) or (kind == PASSWORD and shapes.is_passphrase(value))
