"""From lesson to rule: which lessons keep being needed, and the next step for each. Nothing here writes."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

from memory_skill.beliefs.records import ENOUGH_SOURCES
from memory_skill.index.english import STOP_WORDS
from memory_skill.model import EXPERIENCES, PREFERENCE, Entry
from memory_skill.operations.reflect.context import ReflectContext
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.quoting import clip
from memory_skill.write.relations import is_failure, says_it_recurs
from memory_skill.write.repeats import SEEN
from memory_skill.write.vocabulary import is_plain, is_technology, may_be_technology

_OFTEN = 3  # openings; twice may be one task
_RULE_CHARACTERS = 300  # every session pays for a pin or a line of AGENTS.md, so a rule is short
_LARGEST_FILE = 1 << 20  # bytes of AGENTS.md; a clone's may be anything

# A program with its subcommands or else its first flag, in backticks or after a word like "run".
_QUOTED_COMMAND = re.compile(r"`((?:\./)?[a-z][\w/-]*)((?: [a-z][a-z\d:-]*(?![^ `])){1,2}| --?[a-z][\w-]*)")
_PLAIN_COMMAND = re.compile(r"\b(?i:run|running|ran|before|never|not) (?=([a-z]+)( [a-z]+)\b)")


def needed(context: ReflectContext) -> Iterator[tuple[Entry, str]]:
    """Yield each lesson that agents keep opening or learning anew, with the words that say which."""
    for entry in context.lessons():
        if entry.context == PREFERENCE or entry.expires:
            continue
        if (times := context.times_opened(entry)) >= _OFTEN:
            yield entry, f"opened {times} times"
        elif (times := _times_learned(entry)) >= ENOUGH_SOURCES:
            yield entry, f"learned {times} times"
        elif says_it_recurs(entry) and is_failure(entry):
            yield entry, "keeps happening, by its own account"


def next_tags(entry: Entry) -> dict[str, Any]:
    """Return the retag that makes a rule of a lesson: the command to hold, or else a pin, or nothing."""
    if entry.before or entry.pinned:
        return {}
    if command := _command(entry.text):
        return {"before": [command]}
    return {"pinned": True} if len(entry.text) <= _RULE_CHARACTERS else {}


def instructions_diff(workspace: Workspace, entry: Entry) -> str | None:
    """Return a patch that adds a lesson to AGENTS.md, unless it is there or the file is not the project's."""
    root = workspace.root.resolve()
    try:
        path = (root / "AGENTS.md").resolve()  # often a link to CLAUDE.md
        name = path.relative_to(root).as_posix()
        exists = path.exists()
        if path.suffix != ".md" or (exists and not (path.is_file() and path.stat().st_size < _LARGEST_FILE)):
            return None
        old = path.read_bytes().decode(errors="replace") if exists else ""
    except (OSError, RuntimeError, ValueError):
        return None
    is_long = len(entry.text) > _RULE_CHARACTERS
    rule = clip((is_long and entry.title) or entry.text, _RULE_CHARACTERS, workspace.known_secrets)
    if rule in " ".join(old.split()) or "\0" in old:  # git patches no UTF-16
        return None
    ending = "\r\n" if "\r\n" in old else "\n"
    lines = re.findall(r"[^\n]*\n|[^\n]+", old)
    kept = [line if line.endswith("\n") else line + ending for line in lines]
    gap = [ending] if kept and kept[-1].strip() and not kept[-1].startswith("- ") else []
    sides = f"a/{name}" if exists else "/dev/null", f"b/{name}"
    patch = difflib.unified_diff(lines, [*kept, *gap, f"- {rule}{ending}"], *sides, n=1)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in patch
    )


def _times_learned(entry: Entry) -> int:
    """Count the sessions that wrote a lesson down, or the experiences that were merged into it."""
    merged = entry.sources or 1 if entry.section == EXPERIENCES else 1
    return max(merged, 1 + len(entry.meta.get(SEEN, "").split()))


def _command(text: str) -> str | None:
    """Return the start of the command that a lesson is about: the one after "before", or else the first."""
    quoted = (m for m in _QUOTED_COMMAND.finditer(text) if not text.count("`", 0, m.start()) % 2)
    found = [m for m in quoted if is_technology(m[1]) or may_be_technology(m[1]) or not is_plain(m[1])]
    found += [m for m in _PLAIN_COMMAND.finditer(text) if is_technology(m[1]) and m[2][1:] not in STOP_WORDS]
    found.sort(key=lambda m: (not re.search(r"(?i)before (?:\w+ ){0,2}`?\Z", text[: m.start(1)]), m.start()))
    return found[0][1] + found[0][2] if found else None
