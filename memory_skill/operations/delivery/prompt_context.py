"""What a prompt brings from memory: the few entries that clearly bear on it, fenced and within a budget."""

from collections.abc import Iterable, Mapping, Sequence

from memory_skill.model import Entry
from memory_skill.operations.delivery.auto_recall import relevant
from memory_skill.operations.delivery.corrections import correction
from memory_skill.workspace.workspace import Workspace

# One injection in all, with its fence: about a thousand tokens, which a long session pays many times.
INJECTION_BYTES = 4_000
_ENTRY_BYTES = 1_100  # three of these fit together, and most real lessons are shorter
_CHAT_BYTES = 1_500  # what entries leave to past chats that bear on the prompt: a decision and its amendment
_HEADING = "Memory that may bear on the prompt:"
_FOR_GOOD = "strong-"  # starts the key of an entry that has no better occasion to wait for


class Shown:
    """What a model has been given, as keys. These are kept in a set, and a hook keeps its own in files."""

    def __init__(self, keys: set[str] | None = None) -> None:
        self._keys = set() if keys is None else keys

    def has(self, key: str) -> bool:
        return key in self._keys

    def claim(self, key: str) -> bool:
        """Claim a key, and return whether it is new."""
        is_new = key not in self._keys
        self._keys.add(key)
        return is_new

    def admit(self, entry: Entry, *, strong: bool) -> bool:
        """Return whether the entry is to be given now. One that came on a weak match may on a strong one."""
        is_new = self.claim(entry.id)
        return self.claim(_FOR_GOOD + entry.id) if strong else is_new

    def note(self, entries: Iterable[Entry]) -> None:
        """Record that the model has these entries, so that no prompt brings them again."""
        for entry in entries:
            self.admit(entry, strong=True)


def prompt_context(workspace: Workspace, prompt: str, shown: Shown, session: str = "") -> str:
    """Return the text to put before the model with this prompt. Most often that is nothing.

    Entries, passages of past chats and advice on a correction share one budget. The chat of `session` itself
    is not searched.
    """
    matches = relevant(workspace, prompt)
    entries = [match.entry for match in matches if shown.admit(match.entry, strong=match.strong)]
    noticed = correction(workspace, prompt, shown.claim)
    if noticed and noticed.entry:  # even if it was shown before: that was not enough
        entries = [noticed.entry, *(each for each in entries if each.id != noticed.entry.id)]
        shown.note([noticed.entry])
    advice = noticed.line if noticed else ""
    room = INJECTION_BYTES - len(advice.encode()) - 1
    matters = []
    if workspace.settings.chats != "off":
        from memory_skill.operations.delivery import chat_context

        outranking = [*entries, *(match.entry for match in matches)]
        matters = chat_context.unasked_matters(workspace, prompt, session, outranking, shown.has)
    lines = entry_lines(workspace, {_HEADING: entries}, prompt, room - _CHAT_BYTES * bool(matters))
    if matters:
        lines += chat_context.passage_lines(workspace, matters, prompt, room, lines, shown.claim)
    return "\n".join(filter(None, (block(lines), advice)))


def entry_lines(
    workspace: Workspace, groups: Mapping[str, Sequence[Entry]], query: str, room: int = INJECTION_BYTES
) -> list[str]:
    """Return the entries' lines under their headings, to fit in `room` bytes together with a fence."""
    if not (groups := {heading: entries for heading, entries in groups.items() if entries}):
        return []
    from memory_skill.output.fence import FENCE_BYTES
    from memory_skill.output.lines import size
    from memory_skill.output.passages import fitted_lines

    room -= FENCE_BYTES + sum(size(heading) + 1 for heading in groups)
    every = [entry for entries in groups.values() for entry in entries]
    fitted = fitted_lines(every, query, room, workspace.known_secrets, longest=_ENTRY_BYTES)
    lines = []
    for heading, entries in groups.items():
        own, fitted = fitted[: len(entries)], fitted[len(entries) :]
        lines += [heading, *own] if own else []
    return lines


def block(lines: Sequence[str]) -> str:
    """Return the lines in a fence, or nothing when there are none."""
    if not lines:
        return ""
    from memory_skill.output.fence import fenced

    return fenced(lines, limit=INJECTION_BYTES)
