"""Values spelled as the strings that stored ids and versions are made from.

These spellings are part of format 1. They look like Python's `repr`, but may not follow it: a new field
or a new Python must not give an old plan other ids, or applying it again would bring back what was forgotten.
"""

import datetime
from collections.abc import Mapping

from memory_skill.model import Entry

_ENTRY_FIELDS = (
    *("text", "section", "id", "scope", "date", "context", "entities", "outcome", "evidence", "causes"),
    *("caused_by", "enables", "prevents", "files", "kind", "topic", "pinned", "tags", "confidence"),
    *("sources", "updated", "rev", "author", "agent", "session", "branch", "project", "project_keys"),
    *("supersedes", "derived_from", "meta", "status", "reason", "marks", "stored_confidence"),
)
_ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
# Not the unassigned characters, which `repr` escapes too: each Python knows more of them than the last.
_UNPRINTABLE = ("Cc", "Cf", "Cs", "Co", "Zl", "Zp", "Zs")


def spell(value: object) -> str:
    """Spell a string, number, date, entry or container of those."""
    match value:
        case str():
            return _quoted(value)
        case Entry():
            return spell_record("Entry", {name: getattr(value, name) for name in _ENTRY_FIELDS})
        case Mapping():
            return "{" + ", ".join(f"{spell(key)}: {spell(item)}" for key, item in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(spell, value)) + "]"
        case tuple():
            return "(" + ", ".join(map(spell, value)) + (",)" if len(value) == 1 else ")")
        case set() | frozenset():
            return "{" + ", ".join(sorted(map(spell, value))) + "}"
        case datetime.date() if not isinstance(value, datetime.datetime):
            return f"datetime.date({value.year}, {value.month}, {value.day})"
    return repr(value)


def spell_record(name: str, fields: Mapping[str, object]) -> str:
    """Spell named values as `Name(first=..., second=...)`."""
    return f"{name}({', '.join(f'{field}={spell(value)}' for field, value in fields.items())})"


def _quoted(text: str) -> str:
    quote = '"' if "'" in text and '"' not in text else "'"
    plain = text.isprintable() and "\\" not in text
    body = text if plain else "".join(map(_escaped, text))
    return quote + body.replace(quote, "\\" + quote) + quote


def _escaped(character: str) -> str:
    import unicodedata

    if character in _ESCAPES:
        return _ESCAPES[character]
    if character == " " or unicodedata.category(character) not in _UNPRINTABLE:
        return character
    code = ord(character)
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
