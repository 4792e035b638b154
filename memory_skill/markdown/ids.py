"""Entry ids.

An id is eight random characters and two that depend on the text. When a line is copied by hand and
reworded, those two tell which text the id was made for, whatever order the lines are in. The third
character is a digit, so that no id is a word.
"""

import hashlib
import os

from memory_skill.model import Entry

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # no i, l, o or u: they are misread
_AS_ALPHABET = bytes(ord(_ALPHABET[byte % 32]) for byte in range(256))


def short_hash(seed: str, length: int = 8) -> str:
    """Return a few characters that depend on the seed alone, on every machine."""
    digest = hashlib.sha256(seed.encode(errors="replace")).digest()
    return digest[:length].translate(_AS_ALPHABET).decode()


def text_digest(text: str) -> str:
    """Return the digest that tells texts with one id apart. Wrapping a text does not change it."""
    return short_hash(" ".join(text.split()), 6)


def new_id(text: str) -> str:
    return stable_id(os.urandom(16).hex(), text)


def stable_id(seed: str, text: str) -> str:
    """Return an id that comes out the same each time, so that doing something twice adds nothing."""
    head = short_hash(seed)
    return f"{head[:2]}{_ALPHABET.index(head[2]) % 10}{head[3:]}{text_digest(text)[:2]}"


def is_made_for(id: str, text: str) -> bool:
    """Tell whether `text` is the one that the id was made for. One other text in a thousand passes too."""
    digest = text_digest(text)
    return id.endswith(f".{digest}") if "." in id else id.endswith(digest[:2])


def derived_id(entry: Entry) -> str:
    """Return the id of a bullet that has none written down."""
    return stable_id(f"{entry.section}\n{entry.date or ''}\n{' '.join(entry.text.split())}", entry.text)


def promoted_id(entry: Entry) -> str:
    """Return the id of a personal entry's copy in the project. The personal id cannot be read from it."""
    return stable_id(f"promoted\n{entry.id}", entry.text)


def base_id(id: str) -> str:
    """Return the id that a reworded copy (`base.digest`) was copied from. Any other id is its own base."""
    return id.partition(".")[0]
