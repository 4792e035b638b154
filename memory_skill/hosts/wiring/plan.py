"""Which hosts are wired at a site, and the edits that wire or unwire them."""

import importlib
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from memory_skill.agents import HOST_NAMES
from memory_skill.errors import ConfigError, UsageError
from memory_skill.hosts.wiring import edits, record
from memory_skill.hosts.wiring.host import PARTS, FileEdit, Host, InstallRoot, Kept
from memory_skill.hosts.wiring.staged import StagedEdits

HOSTS: dict[str, Host] = {
    name: importlib.import_module(f"memory_skill.hosts.{name}.wiring").HOST for name in HOST_NAMES
}
AUTO = "auto"
ALL = "all"

# With no sign of any host: between them these two fill the skill folders that all four read.
FALLBACK = ("claude", "codex")


def choose(targets: Iterable[str], site: InstallRoot) -> list[str]:
    """Host names from `--target` values, which may be repeated or hold commas."""
    names: set[str] = set()
    for target in (word.strip().lower() for value in targets for word in value.split(",")):
        if target == AUTO:
            names.update([name for name, host in HOSTS.items() if _in_use(host, site)] or FALLBACK)
        elif target == ALL:
            names.update(HOSTS)
        elif target in HOSTS:
            names.add(target)
        else:
            raise UsageError(f"Unknown target {target!r}. Choose from {', '.join((AUTO, *HOSTS, ALL))}.")
    return sorted(names)


def _in_use(host: Host, site: InstallRoot) -> bool:
    folders = (host.folder(site), host.folder(InstallRoot(Path.home(), user=True)))
    own_file = site.root / f"{host.name.upper()}.md"
    return any(path.exists() for path in (*folders, own_file)) or any(map(shutil.which, host.commands))


def wired(site: InstallRoot) -> dict[str, tuple[str, ...]]:
    """The parts that each host was given here."""
    found = {}
    for name, host in HOSTS.items():
        if record.path(host, site).exists():
            listed = record.parts(host, site)
            usable = _present(host, site) if listed is None else listed
            found[name] = tuple(part for part in PARTS if part in usable)
    return found


def wire(site: InstallRoot, wanted: Mapping[str, Collection[str]]) -> StagedEdits:
    """Add or refresh the wanted parts of each host. A part that is there already is never taken away."""
    draft, before = StagedEdits(site), wired(site)
    for name, parts in wanted.items():
        host = HOSTS[name]
        for piece in host.pieces(site):
            if piece.part in parts:
                draft.edit(piece.part, piece.path, piece.add)
        unasked = set(before.get(name, ())) - set(parts)
        given = {*parts, *(unasked and unasked & _present(host, site))}
        empty = record.were_empty(host, site)
        if not given <= set(before.get(name, ())):  # a repair fills only what was ours before
            empty = _joined(empty, _concerning(host, site, _joined(_were_empty(site), draft.filled())))
        note = record.piece(host, site, given, empty)
        draft.edit(note.part, note.path, note.add)
    return draft


def unwire(site: InstallRoot, names: Collection[str]) -> StagedEdits:
    """Remove all that is ours for these hosts, except the files that a host which stays also reads."""
    needed = {
        piece.path.resolve()
        for name, parts in wired(site).items()
        if name not in names
        for piece in HOSTS[name].pieces(site)
        if piece.part in parts and piece.add("")
    }
    empty = _were_empty(site)
    draft = StagedEdits(site, keep=empty)
    for name in names:
        for piece in (*HOSTS[name].pieces(site), record.piece(HOSTS[name], site, (), {})):
            if _holds_ours(piece) and piece.path.resolve() not in needed:
                keep = empty.get(site.show(piece.path.resolve()), ())
                draft.edit(piece.part, piece.path, partial(piece.remove, keep=keep))
    return draft


def approvals(site: InstallRoot, wanted: Mapping[str, Collection[str]]) -> list[str]:
    """What the person must still allow, one line a host."""
    lines = []
    for name, parts in wanted.items():
        host = HOSTS[name]
        steps = [] if site.user else [host.project_approval]
        steps += [step for part, step in host.approvals.items() if part in parts]
        lines.append(f"{host.title}: {', '.join(['start a new session', *steps])}.")
    return lines


def _present(host: Host, site: InstallRoot) -> set[str]:
    return {piece.part for piece in host.pieces(site) if _holds_ours(piece)}


def _holds_ours(piece: FileEdit) -> bool:
    text = edits.peek(piece.path)
    with suppress(ConfigError, Kept):  # raised only over text that mentions us
        return piece.remove(text) != text
    return True


def _were_empty(site: InstallRoot) -> dict[str, list[str]]:
    """By every host's record, since hosts share files and any of them may be the last to go."""
    return _joined(*(record.were_empty(host, site) for host in HOSTS.values()))


def _joined(*lists: Mapping[str, list[str]]) -> dict[str, list[str]]:
    names = {name for listed in lists for name in listed}
    return {name: sorted({inside for listed in lists for inside in listed.get(name, ())}) for name in names}


def _concerning(host: Host, site: InstallRoot, empty: Mapping[str, list[str]]) -> dict[str, list[str]]:
    files = [piece.path.resolve() for piece in host.pieces(site)] if empty else []
    own = {site.show(path) for file in files for path in (file, *file.parents)}
    return {name: inside for name, inside in empty.items() if name in own}
