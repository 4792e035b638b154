"""The part of a command's output that says what went wrong."""

import re

_TAIL_CHARACTERS = 20_000  # tools print their verdict last
_LINE_CHARACTERS = 300
_MOST_LINES = 6
_LAST_LINES = 3
_VERDICT_LINES = 15

_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
_WRAPPING = (
    r"(?i)(?:exit code:? -?\d+|process (?:exited|group) .*|wall time.*|output:|</?untrusted_context>)\Z"
)
# A word for trouble counts only by itself, and not in a name such as test_error_page or errors.py.
_TROUBLE = (
    r"(?:Error|Exception)\b|(?<![\w/.-])(?i:(?:error|exception)\b(?![./-]\w)|err!|fatal|panic"
    r"|\d+ (?:errors|failures|failing)\b|fail(?:ed|ure)?\b|cannot |can't |could not |unable to |not found"
    r"|no such |denied|refused|timed out|segmentation fault|out of memory|already in use)"
)
_NO_TROUBLE = r"(?i)\b(?:0|no|without) (?:errors?|fail\w*)|\b(?:errors?|fail\w*)[:=] ?0\b"
# Every failure of a test suite or a build has these lines, so they would match any memory about one.
_TALLY = (
    r"(?i)(?<![:\w])\d+ (?:failed|passed|(?:previous )?errors?)\b|^FAIL(?:ED)?\s+\S+$|^make\S*: \*\*\* \["
)


def symptoms(output: str) -> list[str]:
    """Return the last lines that name some trouble, or failing that the last lines, the latest first."""
    lines = [line for line in _lines(output) if not re.search(_TALLY, line)]
    return list(dict.fromkeys(filter(_is_trouble, lines)))[:_MOST_LINES] or lines[:_LAST_LINES]


def ends_badly(output: str) -> bool:
    """Tell whether the output's last lines report a failure, for when the exit status is lost."""
    return any(map(_is_trouble, _lines(output)[:_VERDICT_LINES]))


def _lines(output: str) -> list[str]:
    lines = (line.strip() for line in re.sub(_COLOUR, "", output[-_TAIL_CHARACTERS:]).splitlines())
    return [line[:_LINE_CHARACTERS] for line in lines if line and not re.match(_WRAPPING, line)][::-1]


def _is_trouble(line: str) -> bool:
    return bool(re.search(_TROUBLE, re.sub(_NO_TROUBLE, "", line)))
