"""Places that are made to hold a credential: in a URL, a header, a command line or a statement.

Patterns run on the text in lower case, which is much quicker than ignoring case. Each is compiled only
when all its literals are there, and every repeat before a part that can fail is bounded.
"""

import re
from collections.abc import Iterator

from memory_skill.gate import secret_shapes as shapes
from memory_skill.gate.secret_names import PASSWORD, TOKEN
from memory_skill.gate.secret_shapes import Span

URL = "credentials in a URL"
HEADER = "authorization header"
KINDS = (URL, HEADER, PASSWORD, TOKEN)

_ARGUMENT = r"""(?:(?P<quote>["'])|)(?P<value>(?(quote)[^\n"']|[^\s"'`]){1,200})"""
_OPTIONS = r"(?:[^\n|;]|(?<=\\)\n){0,300}?(?<=\s)"
_TOKEN = r"(?P<value>[\w.~+/|-]{15,}[\w/+-]=*)"
_LOGIN = r"(?: is| are|:) `?[\w.@-]{1,60}+`? ?[/:] ?`?(?P<value>[^\s`]{1,200}[^\s`.,;)])"

# Each row has the kind, the literals and the pattern. Only a password can stand in these places.
_CERTAIN = (
    (
        URL,
        ("://", "@"),
        r"""://[^\s/:"'\[]{0,100}+:(?!\d{1,5}[/?,])(?P<value>[^\s/"]{4,200}|[^\s":]{4,200})"""
        r"@(?!sha256:)[\w\[$<{]",
    ),
    (URL, ("jdbc:oracle",), r"jdbc:oracle:\w{1,10}:\w{1,60}/(?P<value>[^\s@]{1,200})@"),
    (URL, ("@tcp(",), r":(?P<value>[^\s:]{1,200})@tcp\("),
    (HEADER, ("authorization", "basic "), r"""authorization["':= ]{1,6}basic (?P<value>[a-z0-9+/]{8,}=*)"""),
    (
        PASSWORD,
        ("curl ", ":"),
        rf"curl {_OPTIONS}"
        r"""(?:-[a-z]{0,4}u ?|--user[ =])["']?[^\s:]{0,100}+:["']?(?P<value>[^\s"'`]{1,200})""",
    ),
    (PASSWORD, ("sshpass -p",), rf"sshpass -p ?{_ARGUMENT}"),
    (PASSWORD, (" login ", "-p "), rf"(?:docker|podman|az|registry|oc) login {_OPTIONS}-p {_ARGUMENT}"),
    (PASSWORD, ("redis-cli ", "-a "), rf"redis-cli {_OPTIONS}-a {_ARGUMENT}"),
    (
        PASSWORD,
        ("mysql", " -p"),
        rf"mysql[a-z]{{0,5}} (?=-){_OPTIONS}-p(?!\d{{1,5}}\b|assword){_ARGUMENT}",
    ),
    (PASSWORD, ("identified ", "by '"), r"identified (?:with \w{1,40} )?by '(?P<value>[^'\n]{1,200})'"),
    (PASSWORD, ("password '",), r"(?:with|login|encrypted) password '(?P<value>[^'\n]{1,200})'"),
)
# A word can stand in these too, so the value must look like a password.
_IF_CHOSEN = (
    (PASSWORD, ("login is ",), "login" + _LOGIN),
    (PASSWORD, ("login: ",), "login" + _LOGIN),
    (PASSWORD, ("credentials are ",), "credentials" + _LOGIN),
    (PASSWORD, ("credentials: ",), "credentials" + _LOGIN),
    (PASSWORD, ("creds",), "creds" + _LOGIN),
)
# And here it must look generated.
_IF_GENERATED = (
    (URL, ("://", "@"), r"://(?P<value>[\w-]{20,200}+)(?::|:x-oauth-basic)?@"),
    (URL, ("sig=",), r"[?&;]sig=(?P<value>[\w%+/=]{30,})"),
    (URL, ("signature=",), r"[?&;-]signature=(?P<value>[\w%+/=]{20,})"),
    (HEADER, ("bearer ",), "bearer " + _TOKEN),
    (HEADER, ("authorization",), r"""authorization["']?[:=] ?["']?(?:[a-z]{1,10} )?""" + _TOKEN),
    (TOKEN, ("cookie", "sess"), r"sess(?:ionid|id|ion)=(?P<value>[\w%.+/-]{24,})"),
)


def spans(text: str) -> Iterator[Span]:
    lowered = shapes.lower_in_place(text)
    for slots, fits in (
        (_CERTAIN, _is_long_enough),
        (_IF_CHOSEN, shapes.is_password_like),
        (_IF_GENERATED, shapes.is_random),
    ):
        for kind, literals, pattern in slots:
            if not all(map(lowered.__contains__, literals)):
                continue
            for match in re.finditer(pattern, lowered):
                start, end = match.span("value")
                if fits(text[start:end]) and not shapes.is_stand_in(text[start:end]):
                    yield kind, start, end


def _is_long_enough(value: str) -> bool:
    return len(value) >= shapes.MIN_LITERAL
