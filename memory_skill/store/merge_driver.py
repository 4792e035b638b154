"""Git's merge driver for memory files: `python -m memory_skill.store.merge_driver BASE OURS THEIRS PATH`.

It writes the merge over OURS. Where the sides disagree, or it fails, it changes nothing and exits 1. The
command that `attributes` configures then has git merge the lines, and `doctor --fix` resolves that conflict.
"""

import sys
from functools import partial
from pathlib import Path

from memory_skill.errors import MemorySkillError
from memory_skill.markdown.document import Document
from memory_skill.markdown.legacy import read_master
from memory_skill.markdown.three_way import Merged, merge_files, merge_masters
from memory_skill.model import EXPERIENCES
from memory_skill.store import files
from memory_skill.store.store import ARCHIVE, MASTER, SECTION_FILES, is_fragment


def merge_source(name: str, base: str, ours: str, theirs: str) -> Merged:
    """Merge three versions of the source with this name."""
    if name == MASTER:
        return merge_masters(base, ours, theirs, partial(read_master, name=name))
    parse = partial(Document, section=SECTION_FILES.get(name, EXPERIENCES), name=name)
    return merge_files(base, ours, theirs, parse)


def main(base: str, ours: str, theirs: str, path: str) -> int:
    name = Path(path).name
    try:
        old, one, other = (files.read(Path(version)) for version in (base, ours, theirs))
        is_master = name not in (*SECTION_FILES, ARCHIVE) and not is_fragment(f"{Path(path).parent.name}/")
        merged = merge_source(MASTER if is_master else name, old.text, one.text, other.text)
        if not (merged.disputed or merged.prose_conflicts):
            one.path.write_bytes(
                (other if one.encoding == old.encoding else one).encoding.encode(merged.text)
            )
            return 0
        why = f"both sides changed {', '.join(merged.disputed) or 'the same prose'}"
    except (MemorySkillError, UnicodeError) as error:
        why = str(error)
    print(
        f"memory-skill: {path}: {why}. If git reports a conflict, run `memory-skill doctor --fix`.",
        file=sys.stderr,
    )
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
