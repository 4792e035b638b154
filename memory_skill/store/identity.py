"""Which project a user-scope entry was learned in. Never by folder name: two clones may share one."""

import contextlib
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from memory_skill.store.git import Repository
from memory_skill.store.places import folder_key


class Identity(NamedTuple):
    """Keys are short hashes: `c…` of a root commit, `r…` of a remote, `d…` of a folder."""

    name: str
    recorded: tuple[str, ...]  # what a new entry carries
    matches: tuple[str, ...]  # an entry that carries any of these was learned here


def of_folder(root: Path) -> Identity:
    keys = (_folder_key(root),)
    return Identity(root.name, keys, keys)


def of_repository(repository: Repository, cache: Path) -> Identity:
    """Cached until the repository's config changes, since finding root commits walks all history."""
    common = repository.common_dir
    cached = cache / f"{folder_key(common)}.identity.json"
    stamp = [str(common), _changed(common / "config"), _changed(common / "shallow")]
    with contextlib.suppress(OSError, ValueError, TypeError):
        seen, name, recorded, matches = json.loads(cached.read_bytes())
        if seen == stamp:
            return Identity(name, tuple(recorded), tuple(matches))
    identity, settled = _ask(repository)
    if settled:
        with contextlib.suppress(OSError):
            cache.mkdir(0o700, parents=True, exist_ok=True)
            cached.write_text(json.dumps([stamp, *identity]))
    return identity


def _ask(repository: Repository) -> tuple[Identity, bool]:
    """The identity, and whether there is a commit yet."""
    from memory_skill.markdown.ids import short_hash

    common = repository.common_dir
    own = repository.ask("rev-list", "--max-parents=0", "--first-parent", "HEAD").split()
    settled = bool(own)
    # The reflog remembers a first commit that was amended since.
    roots = repository.ask("rev-list", "--max-parents=0", "--branches", "--reflog").split() + own
    if (common / "shallow").exists():  # these roots are only where the clone was cut off
        own = roots = []
    listed = repository.ask("config", "--get-regexp", r"^remote\..*\.url$").splitlines()
    listed.sort(key=lambda line: not line.startswith("remote.origin.url "))
    remotes = [f"r{short_hash(plain_remote(line.partition(' ')[2]), 7)}" for line in listed]
    folders = [_folder_key(common), _folder_key(repository.root)]

    # A folder stands in only for a missing root commit: another project may come to live there.
    recorded = (f"c{own[0][:7]}" if own else folders[0], *remotes[:1])
    matches = tuple(dict.fromkeys((*(f"c{root[:7]}" for root in roots), *remotes, *folders)))
    name = common.parent.name if common.name == ".git" else common.name.removesuffix(".git")
    return Identity(name, recorded, matches), settled


def plain_remote(url: str) -> str:
    """`host/path`, the same for the HTTPS and SSH spellings, without credentials."""
    address = re.sub(r"^[a-z+]+://", "", url.strip(), flags=re.IGNORECASE)
    address = re.sub(r"^[^/]*@", "", address)
    address = re.sub(r"^([^/:]+):(?:\d+/)?/?", r"\1/", address)
    return address.partition("?")[0].rstrip("/").removesuffix(".git").lower()


def _folder_key(folder: Path) -> str:
    return "d" + folder_key(folder)[-8:]


def _changed(path: Path) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0
