"""What in a store a tool call can set off: entries tied to commands, and entries that cite files."""

from memory_skill.index.index import Index
from memory_skill.index.rows import unpack


def commands(index: Index) -> set[str]:
    """Return every command that a line of the index names, whether its entry applies here or not."""
    rows = index.db.execute("SELECT coalesce(merged, data) FROM lines WHERE guards = 1")
    return {command for (data,) in rows for command in unpack(data).before}


def cites_files(index: Index) -> bool:
    """Return whether any line of the index cites a file."""
    return index.db.execute("SELECT 1 FROM lines WHERE cited IS NOT NULL LIMIT 1").fetchone() is not None
