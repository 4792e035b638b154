"""Where a fragment waits when its store cannot be written, as in a sandbox."""

import errno
import os
from collections.abc import Iterator
from pathlib import Path

from memory_skill.errors import StoreError
from memory_skill.store import files
from memory_skill.store.store import Store

_REFUSED = "refused"


def is_read_only(error: OSError) -> bool:
    """Whether the error says that writing is not allowed there."""
    return error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)


def open_spool(store: Store) -> Path:
    """Return the first spool folder that can be written. Its file `store` names the store."""
    for folder in store.spools:
        try:
            folder.parent.mkdir(0o700, exist_ok=True)
            folder.mkdir(0o700, exist_ok=True)
            (folder / "store").write_bytes(os.fsencode(store.folder))
        except OSError:
            continue
        return folder
    raise StoreError(
        f"Neither {store.folder} nor a temp folder can be written, so nothing was stored. "
        "Allow writing to one of them, then try again."
    )


def waiting(store: Store) -> list[Path]:
    """Return the spooled fragments, oldest first."""
    found = (path for folder in store.spools if folder.is_dir() for path in folder.glob("*.md"))
    return sorted(found, key=lambda path: path.name)


def set_aside(path: Path, reason: str) -> None:
    """Keep a fragment that the gate refuses on its way into the store, for `doctor` to show."""
    folder = path.parent / _REFUSED
    files.make_folder(folder, 0o700)
    (folder / path.name).with_suffix(".txt").write_text(reason, encoding="utf-8")
    os.replace(path, folder / path.name)


def refused(store: Store) -> Iterator[tuple[Path, str]]:
    """Yield each fragment that was set aside, with the reason."""
    for folder in store.spools:
        for path in sorted((folder / _REFUSED).glob("*.md")):
            yield path, (files.read_bytes(path.with_suffix(".txt")) or b"").decode(errors="replace")
