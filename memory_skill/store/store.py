"""The files of one scope."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memory_skill import config
from memory_skill.errors import StoreError
from memory_skill.model import CONTEXTS, EXPERIENCES, PROJECT, SECTIONS, Problem
from memory_skill.store import files, git
from memory_skill.store.foreign import foreign_contents, foreign_message, holds_store, unread_sections
from memory_skill.store.places import folder_key

if TYPE_CHECKING:
    from memory_skill.markdown.document import Document

# A source is a file that holds entries. These are the names that the index knows them by.
MASTER = "MEMORY.md"
ARCHIVE = "archive.md"
PENDING = "pending/"
SPOOL = "spool/"
SECTION_FILES = {f"{section}.md": section for section in (*SECTIONS, CONTEXTS)}

_MOST_NAMED = 10  # files in one message
_CODE = (".py", ".c", ".cc", ".cpp", ".h", ".hpp", ".go", ".rs", ".js", ".ts", ".java", ".cs", ".rb", ".zig")


def is_fragment(name: str) -> bool:
    """Whether a source is a change that waits to be folded."""
    return name.startswith((PENDING, SPOOL))


class Store:
    """The files of one scope.

    `boundary` is the repository, for files that other people wrote: no symlink may lead out of it.
    """

    def __init__(
        self,
        scope: str,
        folder: Path,
        master: Path,
        *,
        why: str = "",
        boundary: Path | None = None,
        private: Sequence[Path] = (),
    ) -> None:
        self.scope = scope
        self.folder = folder
        self.master = master
        self.why = why
        self.boundary = boundary
        self.pending = folder / "pending"
        self.key = folder_key(folder)
        self.spools = [parent / self.key for parent in private]
        self.skipped: dict[Path, Problem] = {}
        self._fragments: dict[
            str, tuple[str, Path]
        ] = {}  # one write lists them five times, and a Path is slow

    def sources(self) -> Iterator[tuple[str, Path]]:
        """Yield every source that exists, in the direction in which entries move.

        A move writes before it removes, so a reader that keeps to this order misses nothing.
        """
        for spool in self.spools:
            yield from ((SPOOL + name, spool / name) for name, _ in _markdown_in(spool))
        yield from self.fragments()
        is_foreign = self.foreign()
        if is_foreign and (why := unread_sections(self.folder)):
            self.skipped[self.folder] = Problem("foreign", why, str(self.folder))
        for name in (MASTER,) if is_foreign else (MASTER, *SECTION_FILES, ARCHIVE):
            path = self.master if name == MASTER else self.folder / name
            if os.path.lexists(path) and self._admits(path):
                yield name, path

    def fragments(self) -> list[tuple[str, Path]]:
        """Return the name and the path of each fragment, oldest first."""
        found = _markdown_in(self.pending) if self._admits(self.pending) else []
        known = self._fragments
        known |= {name: (PENDING + name, self.pending / name) for name, _ in found if name not in known}
        return [known[name] for name, is_link in found if not is_link or self._admits(known[name][1])]

    def path(self, name: str) -> Path:
        """Return where a source is, or will be."""
        if name.startswith(SPOOL):
            places = [spool / name.removeprefix(SPOOL) for spool in self.spools]
            return next(filter(os.path.exists, places), places[0])
        return self.inside(self.master if name == MASTER else self.folder / name)

    def parse(self, name: str, text: str | list[str]) -> "Document":
        """Parse a text, or its raw lines, as the source of that name."""
        from memory_skill.markdown.document import Document
        from memory_skill.markdown.legacy import read_master

        label = str(self.path(name))
        if name == MASTER:
            return read_master(text if isinstance(text, str) else "".join(text), label)
        return Document(text, SECTION_FILES.get(name, EXPERIENCES), label)

    def load(self, name: str) -> tuple[files.TextFile, "Document"]:
        """Read and parse a source."""
        file = files.read(self.path(name))
        return file, self.parse(name, file.lines())

    def exists(self) -> bool:
        """Whether the folder has a store's files."""
        return holds_store(self.folder)

    def foreign(self) -> str | None:
        """Say why the project's folder is left alone, if it is another tool's or a person's own."""
        contents = foreign_contents(self.folder) if self.scope == PROJECT else None
        return contents and foreign_message(self.folder, contents)

    def left_out(self) -> str | None:
        """Say how to get the project's files, if a sparse checkout leaves any of them out."""
        if not (repository := self.boundary and git.Repository.around(self.boundary)):
            return None
        settings = (up / config.FILE_NAME for up in self.folder.parents if up.is_relative_to(repository.root))
        if not (missing := repository.left_out(self.folder, self.master, *settings)):
            return None
        if repository.ask("config", "--bool", "core.sparseCheckoutCone") == "true":  # which takes folders
            missing = sorted({os.path.dirname(name) for name in missing})
        return (
            "This sparse checkout leaves out the project's memory, and a write would replace it. "
            f"In {repository.root}, run `git sparse-checkout add {' '.join(missing[:_MOST_NAMED])}` first."
        )

    def check_writable(self) -> None:
        """Refuse a folder that is someone's code or notes, leads out of the repository, or is left out."""
        self.inside(self.pending)
        if why := self.left_out():
            raise StoreError(why)
        if self.boundary is None or self.exists() or not os.path.lexists(self.folder):
            return
        if why := self.foreign():
            raise StoreError(why)
        if not self.folder.is_dir() or any(name.endswith(_CODE) for name in os.listdir(self.folder)):
            raise StoreError(
                f"{self.folder} is not a memory folder, so it was left alone. Choose another: put "
                '{"memory_dir": "agent-memory"} in memory-skill.config.json at the project root.'
            )

    def inside(self, path: Path) -> Path:
        """Return the path, or raise if it is a link that leads out of the repository."""
        if self._escapes(path):
            raise StoreError(_escape_message(path))
        return path

    def _admits(self, path: Path) -> bool:
        if self._escapes(path):
            self.skipped[path] = Problem("symlink", _escape_message(path), str(path))
            return False
        return True

    def _escapes(self, path: Path) -> bool:
        if self.boundary is None or (real := Path(os.path.realpath(path))) == path:
            return False
        if not real.is_relative_to(self.boundary) or real.suffix != path.suffix:
            return True
        return ".git" in real.relative_to(self.boundary).parts


def _escape_message(path: Path) -> str:
    return (
        f"{path} is a link that leads outside the repository's Markdown, so it is not used. Remove the link."
    )


def _markdown_in(folder: Path) -> list[tuple[str, bool]]:
    """Return the name of each Markdown file, in order, and whether it is a link."""
    try:
        with os.scandir(folder) as items:
            found = sorted((item.name, item.is_symlink()) for item in items if item.name.endswith(".md"))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise files.unreadable(folder, error) from error
    return [(name, is_link) for name, is_link in found if not name.startswith(".")]
