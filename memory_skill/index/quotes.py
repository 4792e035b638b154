"""Which summaries still quote an entry that has ended, as when a merge brings the two together."""

import json

from memory_skill.index.index import Index
from memory_skill.index.rows import unpack
from memory_skill.model import ENTITY_SUMMARIES, LIVE, Entry

QUOTED = "quoted"  # in a summary's `meta`: a digest of the text as reflect wrote it

_OF_SECTION = "FROM lines WHERE section = ? AND id IS NOT NULL"
_SUPERSEDED = "SELECT target FROM links"


def is_extractive(entry: Entry) -> bool:
    """Tell whether a summary is as reflect wrote it. Once someone has edited the text, it is theirs."""
    from memory_skill.markdown.ids import text_digest

    return entry.quotes_others and entry.meta.get(QUOTED) == text_digest(entry.text)


def outdated(index: Index) -> list[str]:
    """Return the ids of such summaries, which readers pass by until a fold has written them anew."""
    query = f"SELECT id, coalesce(merged, data) {_OF_SECTION} AND status = ? AND id NOT IN ({_SUPERSEDED})"
    summaries = [(id, unpack(data)) for id, data in index.db.execute(query, [ENTITY_SUMMARIES, LIVE])]
    quoted = [source.partition(".")[0] for _, each in summaries for source in each.derived_from]
    query = (
        "SELECT id FROM lines WHERE base_id IN (SELECT value FROM json_each(?))"
        f" AND (status != ? OR id IN ({_SUPERSEDED}))"
    )
    ended = {id for (id,) in index.db.execute(query, [json.dumps(quoted), LIVE])} if quoted else set()
    return [id for id, each in summaries if not ended.isdisjoint(each.derived_from) and is_extractive(each)]
