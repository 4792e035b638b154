"""What git holds of some entries: in its staging area, which we can clear, and in its history."""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from memory_skill.errors import warn
from memory_skill.model import Entry
from memory_skill.store import copies, git
from memory_skill.store.git_batch import Objects
from memory_skill.store.store import MASTER, Store, is_fragment
from memory_skill.text import Encoding

_PROBES_AT_ONCE = 200  # keeps git's command line short enough for Windows
_PROBE_LENGTH = 40  # characters of a text: few enough to stand on its first line when it is wrapped


def in_history(
    store: Store, entries: Sequence[Entry], *, among: Sequence[str] = ("--all", "--reflog")
) -> bool:
    """Tell whether a commit holds the text of any of these entries. `among` says which commits to search."""
    if not entries or git.Repository.around(store.folder) is None:
        return False
    # A bullet typed by hand has no id in the file, so its first words count too. A tombstone holds no text.
    starts = filter(None, map(first_words, entries))
    probes = [
        *(f"id: {_escaped(entry.id)}( |;$|; [^s]|; s[^t])" for entry in entries),
        *map(_escaped, starts),
    ]
    patterns = ("|".join(probes[at : at + _PROBES_AT_ONCE]) for at in range(0, len(probes), _PROBES_AT_ONCE))
    search = ("log", *among, "--text", "-1", "--format=%h")
    folder = next(path for path in (store.folder, *store.folder.parents) if path.exists())
    return any(git.ask(folder, *search, f"-G{pattern}", "--", *_paths(store)) for pattern in patterns)


def first_words(entry: Entry) -> str:
    """Return the start of an entry's text, by which it is found in a file that is not parsed."""
    return entry.text.partition("\n")[0][:_PROBE_LENGTH].replace("\0", "")


def unstage(store: Store, entries: Sequence[Entry]) -> list[Path]:
    """Take these entries out of what is staged for the next commit, and leave the rest of that as it is.

    Returns the files whose staged version held one.
    """
    repository = git.Repository.around(store.folder)
    if not (entries and repository):
        return []
    committed = git.run(repository.root, "ls-tree", "-r", "-z", "HEAD", "--", *_paths(store)).out
    staged = git.run(repository.root, "ls-files", "--stage", "-z", "--", *_paths(store)).out
    unchanged = set(re.findall(r"([0-9a-f]+)\t([^\0]*)", os.fsdecode(committed)))
    found = []
    with closing(Objects(repository.root)) as objects:
        for mode, id, path in re.findall(
            r"(100...) ([0-9a-f]+) 0\t([^\0]*\.(?:md|bak))\0", os.fsdecode(staged)
        ):
            data = b"" if (id, path) in unchanged else objects.content(id) or b""
            if data and (cleared := _cleared(store, repository.root / path, data, entries)) != data:
                found.append(repository.root / path)
                if not _restage(repository, mode, path, cleared):
                    warn(f"Git still has the text staged for the next commit. Run `git add` on {path}.")
    return found


def _cleared(store: Store, path: Path, data: bytes, entries: Sequence[Entry]) -> bytes | None:
    """Return a staged file without the entries, or None for a fragment that then holds nothing."""
    is_master = path == store.master or path.name.startswith("MEMORY")
    name = MASTER if is_master else path.relative_to(store.folder).as_posix()
    encoding = Encoding.of(data)
    text = copies.without_entries(store, name, encoding.decode(data), entries)
    if encoding.encode(text) != data and is_fragment(name) and not store.parse(name, text).items:
        return None
    return encoding.encode(text)


def _restage(repository: git.Repository, mode: str, path: str, data: bytes | None) -> bool:
    if data is None:
        return git.run(repository.root, "update-index", "--force-remove", "--", path).ok
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        (blob := Path(folder, "blob")).write_bytes(data)
        id = repository.ask("hash-object", "-w", "--no-filters", "--", str(blob))
    return bool(id) and git.run(repository.root, "update-index", "--cacheinfo", mode, id, path).ok


def _paths(store: Store) -> list[str]:
    return [git.literal(str(path)) for path in (store.folder, store.master)]


def _escaped(text: str) -> str:
    return re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", text)
