"""Which entities a text is about, when the caller names none."""

import itertools
import re

from memory_skill.index.view import View
from memory_skill.model import Filter

_MOST = 5  # more tags than this make a line hard to read, and each says less
_LOOKED_AT = 2_000  # characters; what an entry is about comes early
_LONGEST = 60

_WORD = re.compile(r"\w[\w./@+#-]*[\w+#]|\w")
_QUOTED = re.compile(r"`([\w./@:+#-]{2,})(?:\(\))?`")
_IDENTIFIER = re.compile(
    r"""[\w.-]*[a-z]/[\w./-]*\.\w+ | [\w.-]+(?:/[\w.-]+){2,}(?<![0-9])  # a path
      | [a-zA-Z][\w-]+(?:\.[a-z][\w-]*)*\.[a-z]{2,}\w*                   # a file or a dotted name
      | [a-zA-Z][a-zA-Z0-9]*(?:_[a-zA-Z0-9]+)+                           # snake_case
      | [a-zA-Z][a-z0-9]+(?:[A-Z][a-zA-Z0-9]+)                           # camelCase""",
    re.VERBOSE | re.ASCII,
)
_UNSPACED = "\u2e80"  # scripts from here on put no spaces around a name


def suggest(view: View, text: str) -> tuple[str, ...]:
    """Entities that the store already knows, then identifiers and paths."""
    text = re.sub(r"\w{2,12}://\S+", " ", text[:_LOOKED_AT])
    words = [word for word in _WORD.findall(text) if len(word) <= _LONGEST]
    plain = [word.casefold() for word in words]
    pairs = [joint.join(pair) for pair in itertools.pairwise(plain) for joint in " -"]
    candidates = [*plain, *pairs, *_unspaced(text)]
    candidates += [name for word in plain for name in view.names(word)[1:2]]
    known = view.known_entities(candidates, Filter(here=True))
    found = [name for name in candidates if name in known]
    found += [name for name in _QUOTED.findall(text) if len(name) <= _LONGEST and not name.startswith("-")]
    found += filter(_IDENTIFIER.fullmatch, words)
    distinct = {name.casefold(): name for name in reversed(found)}
    return tuple(dict.fromkeys(distinct[name.casefold()] for name in found))[:_MOST]


def _unspaced(text: str) -> list[str]:
    runs = re.findall(f"[{_UNSPACED}-\ud7ff]+", text) if max(text, default="") >= _UNSPACED else []
    latin = re.findall(r"[a-z][a-z0-9_-]+", text.casefold()) if runs else []
    return latin + [run[i : i + n] for run in runs for n in range(2, 9) for i in range(len(run) - n + 1)]
