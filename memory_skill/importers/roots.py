"""Read-only roots: other folders of memory, searched where they are.

A prompt hook opens these, so nothing heavy is imported until a root's files have changed.
"""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from memory_skill.gate.limits import FILE_BYTES
from memory_skill.importers.folders import leaves, note_files, store_at
from memory_skill.importers.places import claude_memory
from memory_skill.model import ROOT, Problem
from memory_skill.store import files
from memory_skill.store.store import MASTER, Store

if TYPE_CHECKING:
    from memory_skill.importers.root_files import Rendered
    from memory_skill.markdown.document import Document

VARIABLE = "MEMORY_SKILL_DIRS"
CLAUDE = "claude"  # in place of a path: Claude Code's memory of this project


class NotesRoot(Store):
    """A folder of one file an entry, presented as files in our format.

    A note's entry depends on the index and on the notes that supersede it. So the name of each source
    holds a fingerprint of the whole folder, and any change has all of them read again.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(ROOT, folder, folder / MASTER)
        self._rendered: tuple[str, Rendered] | None = None

    def sources(self) -> Iterator[tuple[str, Path]]:
        paths = [path for path in note_files(self.folder) if self._usable(path)] if self.exists() else []
        fingerprint = zlib.crc32(ascii([(path.name, files.signature(path)) for path in paths]).encode())
        start = len(str(self.folder)) + 1
        return ((f"{fingerprint:08x}/{path.as_posix()[start:]}", path) for path in paths)

    def path(self, name: str) -> Path:
        return self.folder / name.partition("/")[2]

    def parse(self, name: str, text: str) -> "Document":
        from memory_skill.importers.root_files import Rendered

        fingerprint, _, file = name.partition("/")
        if self._rendered is None or self._rendered[0] != fingerprint:
            self._rendered = fingerprint, Rendered(self.folder)
        return self._rendered[1].document(file)

    def exists(self) -> bool:
        return self.folder.is_dir()

    def _usable(self, path: Path) -> bool:
        """Another tool's bad file must not stop a search of our own."""
        if path.is_symlink() and leaves(path, self.folder):
            fault = "is a link that leads outside its folder"
        elif not os.access(path, os.R_OK) or path.stat().st_size > FILE_BYTES:
            fault = "cannot be read, or is past the limit of 64 MiB"
        else:
            return True
        self.skipped[path] = Problem("root", f"{path} {fault}, so it is not searched.", str(path))
        return False


def open_roots(
    setting: Iterable[str],
    environ: Mapping[str, str],
    *,
    project: Path,
    main_tree: Path,
    taken: Iterable[Path],
    warn: Callable[[str], None],
) -> list[Store]:
    """Nearest first: the variable's, then the setting's. `taken` are the folders of the two scopes."""
    named = [(name, f"set by {VARIABLE}") for name in environ.get(VARIABLE, "").split(os.pathsep)]
    named += [(name, 'the "roots" setting') for name in setting]
    seen, roots = set(taken), []
    for name, why in named:
        if not name.strip():
            continue
        if name == CLAUDE:
            path, why = claude_memory(main_tree, environ, Path.home()), f"Claude Code's memory, {why}"
        else:
            path = Path(os.path.expanduser(name))
        # A relative path names a folder of the project, which a clone could have made a link to anywhere.
        if not path.is_absolute() and ".." not in path.parts and leaves(project / path, project):
            warn(f"The root {name} is a link out of the project, so it is not searched. Give its full path.")
            continue
        folder = Path(os.path.realpath(project / path))
        if os.path.isfile(folder):
            warn(f"The root {name} is a file, so it is not searched. Name its folder, or import it.")
            continue
        root = store_at(folder, ROOT) or NotesRoot(folder)
        if root.folder not in seen:
            seen.add(root.folder)
            root.why, root.key = f"read-only; {why}", f"{root.key}-{type(root).__name__.lower()}"
            roots.append(root)
    return roots
