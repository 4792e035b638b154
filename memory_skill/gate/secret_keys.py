"""Private keys, from the first line to the last, however the lines are quoted, escaped or cut short."""

import re
from collections.abc import Iterator

from memory_skill.gate.secret_shapes import MIN_KEY, Span, is_password_like, is_random

KIND = "private key"

_ARMOUR = r"-{0,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{0,5}"
# What stands between the lines of a key in a file, a JSON string, a quotation or source code.
_GAP = r"""(?:[\s"'>,#]|\\+[nr]|\\|\+ )"""
_HEADERS = rf"(?:{_GAP}{{0,40}}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}){{0,4}}"
# Full lines, then perhaps a short last one, which is told from a word by its padding or its own line.
_LINES = (
    rf"(?:{_GAP}{{0,40}}[A-Za-z0-9+/=]{{16,}})+"
    rf"(?:{_GAP}{{1,40}}[A-Za-z0-9+/]{{1,15}}(?:=+|(?=\r?\n|\\n|\Z)))?"
)
# A 16,384-bit key in PGP armour, with subkeys, is shorter. Lines further apart belong to different keys.
_LONGEST_KEY = 40_000

# How key material starts when its first line is gone: a literal to look for, and the pattern around it.
_BARE = (
    ("b3BlbnNzaC1rZXktdjE", "b3BlbnNzaC1rZXktdjE"),  # OpenSSH
    ("IBAAK", r"MII[A-Za-z0-9+/]{3}IBAAK"),  # PKCS #1
    ("IBADANBgkqhkiG9w0", r"MII[A-Za-z0-9+/]{3}IBADANBgkqhkiG9w0"),  # PKCS #8, RSA
    ("MIGHAgEAMBMGByqGSM49", "MIGHAgEAMBMGByqGSM49"),  # PKCS #8, P-256
    ("MC4CAQAwBQYDK2V", "MC4CAQAwBQYDK2V"),  # PKCS #8, Curve25519
    # A whole PEM file in base64, as Kubernetes keeps it: PKCS #8, RSA, EC and OpenSSH.
    ("LS0tLS1CRUdJTi", r"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFUR|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU)"),
    ("Private-Lines: ", r"Private-Lines: \d+"),  # PuTTY
)


def spans(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        yield from _armoured(text)
    for literal, opening in _BARE:
        if literal in text:
            for match in re.finditer(opening + _LINES, text):
                yield KIND, match.start(), match.end()


def _armoured(text: str) -> Iterator[Span]:
    """Yield each private key. A BEGIN or END line with no key material next to it is only talk."""
    lines = list(re.finditer(_ARMOUR, text))
    for before, line, after in zip([None, *lines], lines, [*lines[1:], None], strict=False):
        if line[1] == "END":
            start = _start_of_body(text, before.end() if before else 0, line.start())
            if start < line.start():
                yield KIND, start, line.end()
        elif after and after[1] == "END" and _is_body(text[line.end() : after.start()]):
            yield KIND, line.start(), after.end()
        elif body := re.compile(_HEADERS + _LINES).match(
            text, line.end(), after.start() if after else len(text)
        ):
            yield KIND, line.start(), body.end()


def _is_body(between: str) -> bool:
    if len(between) > _LONGEST_KEY:
        return False
    runs = re.findall(r"[A-Za-z0-9+/=]+", between.replace("\\n", " "))
    if len(runs) == 1 and (len(runs[0]) >= MIN_KEY or is_password_like(runs[0])):
        return True
    return any(run.startswith("MII") or is_random(run) for run in runs)


def _start_of_body(text: str, floor: int, end: int) -> int:
    """Return where the unbroken base64 lines that lead up to `end` start, as in the output of `tail`."""
    backwards = text[floor:end][::-1]
    lines = re.match(
        r"\s+(?:[A-Za-z0-9+/=]{1,39}\s+)?[A-Za-z0-9+/=]{40,}(?:\s+[A-Za-z0-9+/=]{40,})*", backwards
    )
    return end - lines.end() if lines else end
