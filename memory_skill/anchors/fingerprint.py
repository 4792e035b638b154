"""Fingerprints of content, blind to whitespace, line endings, encoding and where the content stands.

In a file that is no text, every byte counts.
"""

import itertools
import re
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from memory_skill.markdown.cleanup import split_lines
from memory_skill.text import decode, is_text

_PRIME = 2**32 - 5
_MOST_BYTES_COMPARED = 1 << 28  # a third of a second; only a huge range in a table of equal rows gets there


class Fingerprint(NamedTuple):
    size: int  # in bytes, without whitespace
    checksum: int
    extra: int  # of files: a checksum of their lines in any order; of a range: how often the file holds it
    binary: int = 0  # a checksum of the bytes of the files that are no text. The first release has none

    @classmethod
    def parse(cls, written: str) -> "Fingerprint | None":
        match = re.fullmatch(
            r"([0-9a-f]{1,10})\.([0-9a-f]{1,8})\.([0-9a-f]{1,8})(?:\.([0-9a-f]{1,8}))?", written
        )
        return cls(*(int(part, 16) for part in match.groups("0"))) if match else None

    def __str__(self) -> str:
        return ".".join(f"{number:x}" for number in self[: 4 if self.binary else 3])


def bare_lines(data: bytes) -> list[bytes]:
    """Return a file's lines without any whitespace."""
    return ["".join(line.split()).encode(errors="replace") for line in split_lines(decode(data))]


def of_files(contents: Iterable[bytes]) -> Fingerprint:
    """Return the fingerprint of some files. It is a sum, so their names and their order do not count."""
    size = checksum = in_any_order = binary = 0
    for data in contents:
        binary += 0 if is_text(data) else zlib.crc32(data) ** 2
        lines = bare_lines(data)
        whole = b"".join(lines)
        size += len(whole)
        checksum += zlib.crc32(whole) ** 2  # squared: a plain CRC is linear, so two edits could cancel
        in_any_order += sum(zlib.crc32(line) ** 2 for line in lines)
    return Fingerprint(size, checksum % _PRIME, in_any_order % _PRIME, binary % _PRIME)


def same_files(then: Fingerprint, now: Fingerprint) -> bool:
    """Whether the files hold the same. Wrapping lines anew keeps one checksum, and moving them the other."""
    if then.binary and then.binary != now.binary:
        return False
    return then.size == now.size and (then.checksum == now.checksum or then.extra == now.extra)


def of_range(lines: list[bytes], span: tuple[int, int]) -> Fingerprint:
    """Return the fingerprint of some of a file's lines."""
    cited = b"".join(lines[span[0] - 1 : span[1]])
    alone = Fingerprint(len(cited), zlib.crc32(cited), 1)
    return alone._replace(extra=len(_places(alone, lines, span[0])))


def find_range(then: Fingerprint, lines: list[bytes], span: tuple[int, int]) -> tuple[int, int] | None:
    """Return where the cited lines stand now. A copy that was there all along does not count."""
    if zlib.crc32(b"".join(lines[span[0] - 1 : span[1]])) == then.checksum:
        return span
    places = _places(then, lines, span[0])
    return places[0] if places and len(places) >= then.extra else None


def _places(wanted: Fingerprint, lines: list[bytes], near: int) -> list[tuple[int, int]]:
    """Return each run of whole lines with that size and checksum, nearest first."""
    offsets = [0, *itertools.accumulate(map(len, lines))]
    starts = {offsets[number]: number + 1 for number, line in enumerate(lines) if line}
    ends = {offsets[number + 1]: number + 1 for number, line in enumerate(lines) if line}
    fitting = sorted((at for at in starts if at + wanted.size in ends), key=lambda at: abs(starts[at] - near))
    whole = memoryview(b"".join(lines))
    return [
        (starts[at], ends[at + wanted.size])
        for at in fitting[: _MOST_BYTES_COMPARED // max(wanted.size, 1)]
        if zlib.crc32(whole[at : at + wanted.size]) == wanted.checksum
    ]
