"""The knowledge graph of the MCP reference memory server: entities with observations, and relations."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memory_skill.importers.dating import FileDates, leading_date
from memory_skill.importers.drafts import Draft, SourceContents
from memory_skill.importers.files import json_lines, read_text
from memory_skill.importers.transcripts.records import parse_record
from memory_skill.importers.values import line_of
from memory_skill.model import WORLD_KNOWLEDGE, Entry
from memory_skill.results.transfer import Skipped

FORMAT = "knowledge-graph"

Record = dict[str, Any]


def read(path: Path) -> SourceContents | None:
    """Make an entry of each observation and each relation, with the entities that it is about."""
    if path.is_dir() or path.suffix.lower() not in (".json", ".jsonl"):
        return None
    records = list(_records(path.name, read_text(path)))
    if not any(record and ("entityType" in record or "relationType" in record) for _, record in records):
        return None
    contents, date = SourceContents(FORMAT, [], []), FileDates(path).of(path)
    for where, record in records:
        entries = list(_entries(record, date)) if record else []
        if not entries:
            contents.skipped.append(Skipped(where, "unreadable", "is neither an entity nor a relation"))
        contents.drafts.extend(
            Draft(entry, where, " ".join([FORMAT, *entry.text.split()])) for entry in entries
        )
    return contents


def _records(name: str, text: str) -> Iterator[tuple[str, Record | None]]:
    """Yield the server's own lines, or the items of the one document that its `read_graph` tool gives."""
    graph = parse_record(text) or {}
    lists = {key: graph[key] for key in ("entities", "relations") if isinstance(graph.get(key), list)}
    for key, items in lists.items():
        yield from (
            (f"{name}#{key}.{n}", item if isinstance(item, dict) else None) for n, item in enumerate(items, 1)
        )
    if not lists:
        yield from ((f"{name}:{number}", record) for number, record in json_lines(text))


def _entries(record: Record, date: str) -> Iterator[Entry]:
    blank = Entry("", WORLD_KNOWLEDGE, date=date, meta={"imported": FORMAT})
    source, verb, target = (line_of(record.get(key)) for key in ("from", "relationType", "to"))
    if source and verb and target:
        yield blank._replace(text=f"{source} {verb.replace('_', ' ')} {target}", entities=(source, target))
    elif name := line_of(record.get("name")):
        kind, listed = line_of(record.get("entityType")), record.get("observations")
        subject = f"{name} ({kind})" if kind else name
        observations = [
            str(each).strip() for each in (listed if isinstance(listed, list) else [listed]) if each
        ]
        for text in observations or [""]:
            day = leading_date(text)[0] or date
            yield blank._replace(text=f"{subject}: {text}" if text else subject, entities=(name,), date=day)
