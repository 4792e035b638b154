"""Reading other tools' files. Nothing here writes."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memory_skill.errors import LimitError, StoreError, UsageError, warn
from memory_skill.gate.limits import FILE_BYTES
from memory_skill.importers.dating import FileDates
from memory_skill.importers.drafts import outside_link
from memory_skill.importers.folders import leaves
from memory_skill.importers.masking import masked_file
from memory_skill.importers.transcripts.records import parse_record
from memory_skill.results.transfer import Skipped

# What editors save in. No second Latin page: with cp1250 to choose, short Western text is taken for it.
_ENCODINGS = [
    *("utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
    *("koi8_r", "cp950", "cp1253", "cp1255", "cp1256", "euc_jp"),
]
# Notes are full of arrows, emoji and code, which count as mess. The library's default of 0.2 rejects them.
_MOST_MESS = 2.0
_BOOKKEEPING = re.compile(r"\.git(?:ignore|attributes|keep)?|\.DS_Store|.*\.lock|pending")


class SourceFile(NamedTuple):
    """A Markdown file of a source, with its secrets masked."""

    path: Path
    name: str  # from the folder that is imported
    text: str
    dates: FileDates

    @property
    def date(self) -> str:
        """The date of whatever in it gives none."""
        return self.dates.of(self.path)


def decode(data: bytes, name: object) -> str:
    """Return the text of an outside file. Of the encodings that fit, UTF-8 is taken before a likelier one."""
    from charset_normalizer import from_bytes

    fitting = from_bytes(data, threshold=_MOST_MESS, cp_isolation=_ENCODINGS)
    match = min(fitting, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None:
        raise UsageError(f"{name} is not a text file. Name a memory file or folder.")
    if not match.encoding.startswith("utf"):
        warn(f"{name} is not UTF-8, and was read as {match.encoding}. If that is wrong, save it as UTF-8.")
    return str(match).removeprefix("\ufeff")


def read_text(path: Path, *, any_size: bool = False) -> str:
    """Return the text of a file, with plain newlines."""
    try:
        if not any_size and path.stat().st_size > FILE_BYTES:
            raise LimitError(f"{path} is past the limit of 64 MiB for a file. Split it and import the parts.")
        return plain_newlines(decode(path.read_bytes(), path))
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_each(paths: list[Path], folder: Path) -> tuple[dict[Path, str], list[Skipped]]:
    """Return the texts of a folder's files. One that cannot be read is reported, and the rest go on."""
    texts, skipped = {}, []
    for path in paths:
        where = path.relative_to(folder).as_posix()
        if leaves(path, folder):
            skipped.append(outside_link(where))
            continue
        try:
            texts[path] = read_text(path)
        except (LimitError, StoreError, UsageError) as error:
            skipped.append(Skipped(where, "unreadable", str(error)))
    return texts, skipped


def read_markdown(
    source: Path, paths: list[Path], known: Collection[str]
) -> tuple[list[SourceFile], list[Skipped]]:
    """Read a Markdown file, or these files of a folder. `known` are the secrets of the project's .env."""
    folder = source if source.is_dir() else source.parent
    texts, skipped = read_each(paths, folder) if source.is_dir() else ({source: read_text(source)}, [])
    dates, files = FileDates(source), []
    for path, text in texts.items():
        name = path.relative_to(folder).as_posix()
        files.append(SourceFile(path, name, masked_file(name, text, known, skipped), dates))
    return files, skipped


def passed_over(folder: Path, read: Collection[Path]) -> list[Skipped]:
    """Name every file of a folder that was not read, and as one each folder in which none was."""
    done, entered = set(read), {parent for path in read for parent in path.parents}

    def walk(place: Path) -> Iterator[Skipped]:
        for path in sorted(place.iterdir()):
            name = path.relative_to(folder).as_posix()
            if path in entered:
                yield from walk(path)
            elif path.is_dir() and not _BOOKKEEPING.fullmatch(path.name):
                yield Skipped(
                    f"{name}/", "shape", "was not read: import what is memory in it by its own path"
                )
            elif path not in done and not _BOOKKEEPING.fullmatch(path.name):
                yield Skipped(name, "shape", "was not read: if it is memory, import it by its own path")

    return list(walk(folder))


def json_lines(text: str) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Yield each line's number and its object, or None for a line that is torn or holds something else."""
    if (records := _as_array(text)) is not None:
        yield from ((n, item if isinstance(item, dict) else None) for n, item in enumerate(records, 1))
        return
    # Not splitlines(), which also breaks at characters that JSON allows inside a string.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield number, parse_record(line)


def _as_array(text: str) -> list[object] | None:
    """Return the records if they are one JSON document, as `jq --slurp` or our own `--json` gives them."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    records = data.get("entries") if isinstance(data, dict) else data
    return records if isinstance(records, list) and records else None
