"""The part of a command's output that says what went wrong."""

import re
from itertools import pairwise

_TAIL_CHARACTERS = 20_000  # tools print their verdict last
_LINE_CHARACTERS = 300
_MOST_LINES = 6
_LAST_LINES = 3
_VERDICT_LINES = 15

_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
_WRAPPING = (
    r"(?i)(?:exit code:? -?\d+|process (?:exited|group) .*|wall time.*|output:|</?untrusted_context>)\Z"
)
# The frames of a stack can push the error far up.
_FRAME = r"at (?:new |async )?\S+(?: \(.*\))?(?: \{)?\Z|\d+: +0x[\da-f]+"
# A word for trouble counts only by itself, and not in a name such as test_error_page or errors.py.
_TROUBLE = (
    r"(?:Error|Exception)\b|(?<![\w/.-])(?i:(?:error|exception)\b(?![./-]\w)|err!|fatal|panic"
    r"|\d+ (?:errors|failures|failing)\b|fail(?:ed|ure)?\b|cannot |can't |could not |unable to |not found"
    r"|no such |denied|refused|timed out|segmentation fault|out of memory|already in use"
    r"|rejected\b|not allowed|data race)"
    # An error's code, a compiler's "file:line:column:" unless it only warns, and Jest's mark of a failure.
    r"|\bERR_[A-Z]|\bE(?:CONN|ADDR|NO|ACCES|PERM|TIMEDOUT)[A-Z]*\b"
    r"|^\S+:\d+:\d+: (?!warning|note)|^● (?!Console)"
)
_NO_TROUBLE = r"(?i)\b(?:0|no|without) (?:errors?|fail\w*)|\b(?:errors?|fail\w*)[:=] ?0\b"
# Every failure of a test suite or a build has these lines, so they would match any memory about one.
_TALLY = (
    r"(?i)(?<![:\w])\d+ (?:failed|passed|(?:previous )?errors?)\b|^FAIL(?:ED)?\s+\S+$|^make\S*: \*\*\* \["
)
_GOES_ON = r"^● |:\n|\n> "  # two lines, of which the second says more about the first


def symptoms(output: str) -> list[str]:
    """Return the last lines that name some trouble, or failing that the last lines, the latest first.

    A line that goes on from one of them comes too, as it often has the cause.
    """
    lines = [line for line in _lines(output) if not re.search(_TALLY, line)]
    troubles = list(dict.fromkeys(filter(_is_trouble, lines)))[:_MOST_LINES]
    causes = [
        line
        for line, above in pairwise(lines)
        if above in troubles and re.search(_GOES_ON, f"{above}\n{line}")
    ]
    return list(dict.fromkeys(troubles + causes[:_MOST_LINES])) or lines[:_LAST_LINES]


def ends_badly(output: str) -> bool:
    """Tell whether the output's last lines report a failure, for when the exit status is lost."""
    return any(map(_is_trouble, _lines(output)[:_VERDICT_LINES]))


def _lines(output: str) -> list[str]:
    lines = (line.strip() for line in re.sub(_COLOUR, "", output[-_TAIL_CHARACTERS:]).splitlines())
    said = (line[:_LINE_CHARACTERS] for line in lines if line and not re.match(_WRAPPING, line))
    return [line for line in said if not re.match(_FRAME, line)][::-1]


def _is_trouble(line: str) -> bool:
    return bool(re.search(_TROUBLE, re.sub(_NO_TROUBLE, "", line)))
