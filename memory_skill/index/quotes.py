"""Which summaries still quote a forgotten entry, as when a merge brings the two together."""

from memory_skill.index import lookups
from memory_skill.index.index import Index
from memory_skill.index.rows import unpack
from memory_skill.model import ENTITY_SUMMARIES, LIVE, Entry

QUOTED = "quoted"  # in a summary's `meta`: a digest of the text as reflect wrote it

_OF_SECTION = "FROM lines WHERE section = ? AND id IS NOT NULL"


def is_extractive(entry: Entry) -> bool:
    """Tell whether a summary is as reflect wrote it. Once someone has edited the text, it is theirs."""
    from memory_skill.markdown.ids import text_digest

    return entry.quotes_others and entry.meta.get(QUOTED) == text_digest(entry.text)


def quoting_forgotten(index: Index) -> list[str]:
    """Return the ids of such summaries, which readers pass by until a fold has written them anew."""
    gone = lookups.forgotten_ids(index)
    query = f"SELECT id, coalesce(merged, data) {_OF_SECTION} AND status = ?"
    rows = index.db.execute(query, [ENTITY_SUMMARIES, LIVE]) if gone else ()
    summaries = ((id, unpack(data)) for id, data in rows)
    return [id for id, each in summaries if not gone.isdisjoint(each.derived_from) and is_extractive(each)]
