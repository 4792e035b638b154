"""Edits staged in memory, so that a dry run, `doctor` and the real thing are one code path."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memory_skill.errors import ConfigError, MemorySkillError
from memory_skill.hosts.wiring.host import InstallRoot, Kept
from memory_skill.hosts.wiring.jsontext import JsonText
from memory_skill.store import files

CREATED = "created"
UPDATED = "updated"
REMOVED = "removed"
KEPT = "kept"
FAILED = "failed"


class Change(NamedTuple):
    """What happened to one file. `reason` explains a file that was kept or that failed."""

    file: str
    action: str
    parts: tuple[str, ...]
    reason: str | None = None


def read(path: Path) -> files.TextFile:
    try:
        file = files.read(path)
    except MemorySkillError as error:
        raise ConfigError(f"cannot be used ({error})") from None
    if file.encoding.name != "utf-8":  # no host would read it
        raise ConfigError("is not UTF-8; save it as UTF-8")
    return file


class _File:
    def __init__(self, path: Path, real: Path, *, stays: bool) -> None:
        self.path = path
        self.real = real
        self.stays = stays or path.is_symlink()  # deleting what a link points to would leave it dangling
        self.before = read(real)
        self.after = self.before.text
        self.parts: dict[str, None] = {}

    @property
    def action(self) -> str:
        if self.before.data is None:
            return CREATED
        return UPDATED if self.after or self.stays else REMOVED

    def filled_containers(self) -> list[str]:
        if self.real.suffix == ".json" and self.before.text.strip():
            with suppress(ConfigError):
                before, after = (JsonText(text, comments=True) for text in (self.before.text, self.after))
                return sorted(before.empty_containers() - after.empty_containers())
        return []


class StagedEdits:
    """`keep` names the files and folders that stay even when they are left empty."""

    def __init__(self, site: InstallRoot, keep: Collection[str] = ()) -> None:
        self._site = site
        self._keep = keep
        self._files: dict[Path, _File] = {}  # by real path: CLAUDE.md is often a link to AGENTS.md
        self._skipped: dict[Path, Change] = {}

    def edit(self, part: str, path: Path, change: Callable[[str], str]) -> None:
        try:
            file = self._open(path)
            text = change(file.after)
            if text != file.after and file.before.data is not None and not file.real.stat().st_mode & 0o200:
                raise ConfigError("is read-only; make it writable")
        except (Kept, ConfigError) as error:
            action = KEPT if isinstance(error, Kept) else FAILED
            self._skipped.setdefault(path, Change(self._site.show(path), action, (part,), str(error)))
            return
        if text != file.after:
            file.after = text
            file.parts[part] = None

    def changes(self) -> list[Change]:
        staged = [Change(self._site.show(f.path), f.action, tuple(f.parts)) for f in self._changed()]
        return staged + list(self._skipped.values())

    def filled(self) -> dict[str, list[str]]:
        """The empty files and folders that the edits put something in, and a file's empty containers."""
        found: dict[str, list[str]] = {}
        for file in self._changed():
            if file.before.data is None:
                folder = next(folder for folder in file.real.parents if folder.exists())
                with suppress(OSError):
                    if folder != self._site.root and not os.listdir(folder):
                        found[self._site.show(folder)] = []
            elif (containers := file.filled_containers()) or not file.before.text:
                found[self._site.show(file.real)] = containers
        return found

    def commit(self) -> list[Change]:
        """Write every file that can be written, and report on each."""
        done = []
        for file in self._changed():
            change = Change(self._site.show(file.path), file.action, tuple(file.parts))
            try:
                self._write(file)
            except files.ChangedError:
                change = change._replace(action=FAILED, reason="was changed meanwhile by another program")
            except OSError as error:
                reason = f"cannot be written ({error.strerror}); correct that"
                change = change._replace(action=FAILED, reason=reason)
            done.append(change)
        return done + list(self._skipped.values())

    def _changed(self) -> list[_File]:
        return [file for file in self._files.values() if file.after != file.before.text]

    def _open(self, path: Path) -> _File:
        real = Path(os.path.realpath(path))
        # A clone can hold a link to any file of the person's. In their own home, links are their choice.
        root = self._site.root
        if not self._site.user and (not real.is_relative_to(root) or real.is_relative_to(root / ".git")):
            raise ConfigError("links to a place outside the project's files; make it a real file")
        if real not in self._files:
            self._files[real] = _File(path, real, stays=self._site.show(real) in self._keep)
        return self._files[real]

    def _write(self, file: _File) -> None:
        if files.read_bytes(file.real) != file.before.data:
            raise files.ChangedError
        if file.action == REMOVED:
            file.real.unlink()
            self._prune(file.path.parent)
        else:
            files.save(file.before, file.after)

    def _prune(self, folder: Path) -> None:
        with suppress(OSError):  # the first folder that is not empty ends it
            while self._site.root in folder.parents and self._site.show(folder.resolve()) not in self._keep:
                folder.rmdir()
                folder = folder.parent
