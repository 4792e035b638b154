"""The labels by which people mark the parts of a decision or a lesson: "Context", "Why", "Fix"."""

import re
from functools import lru_cache

DECISION, STATUS, DATE, SUMMARY, FILES = "decision", "status", "date", "summary", "files"
METADATA, OPTIONS, CONTEXT = "metadata", "options", "context"

# Each facet, with its spellings. Other languages are found by labels that repeat: see outline.py.
_SPELLINGS = {
    DECISION: r"(?:the )?decision(?: outcome| made)?|decided|chosen option|choice",
    "problem": r"(?:the )?(?:problem|issue|bug|mistake|error|gotcha|trap)|symptoms?|problem statement"
    r"|what (?:happened|went wrong|i did wrong)|failure(?: mode)?|wrong",
    "lesson": r"(?:the |key )?(?:lesson|learning|takeaway|insight)(?: learned)?|what (?:i|we) learned",
    "rule": r"(?:the |new |prevention )?rule(?: going forward)?|pattern|correction|correct(?: approach)?",
    "why": r"why(?: it matters| this matters| not| rejected)?|rationale|reason(?:ing)?|justification|because",
    "cause": r"(?:root )?causes?",
    "fix": r"(?:the |suggested )?(?:fix|solution|action)|resolution|workaround|prevention|remedy",
    "apply": r"how to apply|when to apply|applies to|next time|going forward",
    "consequences": r"consequences?|implications?|trade-?offs?|impact|outcome|result",
    OPTIONS: r"(?:considered |rejected )?(?:options|alternatives)(?: considered| rejected)?"
    r"|decision drivers|pros|cons|(?:option|alternative) \w",
    "details": r"(?:implementation )?details|implementation|description|evidence|examples?|verification"
    r"|references|links|more information|notes|related|see also",
    CONTEXT: r"context|background|situation|trigger|motivation",
    SUMMARY: r"summary|tl;?dr|title",
    STATUS: r"status|statut|estado|stato|статус|状态|狀態|ステータス|상태",
    DATE: r"date|logged|decided on|decision date|created|datum|fecha|дата|日期|日付|날짜",
    FILES: r"related files",
    METADATA: r"metadata",
}
# A section is a record only if it has one of these. The others also head parts of any document.
CORE = frozenset((DECISION, "problem", "lesson", "rule", "why", "cause", "fix"))
# These say nothing without the text before them.
DEPENDENT = frozenset(("why", "cause", "fix", "apply", "consequences", OPTIONS))

_FACET = re.compile("|".join(f"(?P<{name}>{spelling})" for name, spelling in _SPELLINGS.items()))
_LABEL = re.compile(
    r"[ \t>]*(?:[-*+][ \t]+)?(?:[^\w\s*_`\[|-]{1,3} )?"  # a bullet, an emoji
    r"(?:(?P<bold>\*\*|__)(?P<strong>[^*\n:：]{1,40})(?:[:：.](?P=bold)|(?P=bold) ?(?:[:：]|$))"
    r"|(?P<plain>[^\W\d][\w /&'-]{0,39})(?::(?=\s|$)|：))[ \t]*(?P<value>.*)"
)
_TABLE_ROW = re.compile(r"\|[ *]*(?P<name>[^|*:]{1,40})[ *:]*\| *(?P<value>[^|]*?) *\|\s*$")
_WARNS = re.compile(r"(?i)\b(?:never|avoid|don.t|not|no|anti|wrong|bad|rejected|deprecated|superseded|old)\b")


def label(line: str) -> tuple[str, str]:
    """Split a line such as `- **Why:** it is slow` into its label, in lower case, and the rest."""
    if match := _LABEL.match(line):
        return (match["strong"] or match["plain"]).strip().lower(), match["value"].strip()
    if match := _TABLE_ROW.match(line):
        return match["name"].strip().lower(), match["value"]
    return "", line


@lru_cache(1024)
def facet(name: str) -> str:
    """Return the facet that a label or a heading names, or nothing. "Cause and fix" names the first."""
    name = re.sub(r"\(.*|^[\W\d_]+|[*_:：]", "", re.split(r"[:：]", name)[0].lower())
    match = _FACET.fullmatch(re.split(r" (?:and|&) | ?/", " ".join(name.split()))[0])
    return (match and match.lastgroup) or ""


def facet_of(text: str) -> str:
    """Return the facet of the label that opens a text, or nothing."""
    return facet(label(text.partition("\n")[0])[0])


def warns(headings: tuple[str, ...]) -> bool:
    """Return whether a heading turns what stands under it round, so that no title may leave it out."""
    return any(map(_WARNS.search, headings))


def plain(heading: str) -> str:
    """Return a heading without its bold marks and its colon."""
    return " ".join(heading.replace("**", "").split()).rstrip(":：")
