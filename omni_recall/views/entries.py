"""Records as the pages show them: only what may be seen, and a document as one entry."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from omni_recall.records import SEARCHABLE_STATES, SEARCHABLE_STORES, Json, Record, State, Store
from omni_recall.stores.secrets import redacted

_TYPE_OF_STORE = {Store.PROFILES: "profile", Store.INSTRUCTIONS: "instruction"}


@dataclass(frozen=True, slots=True)
class Entry:
    record: Record
    type: str
    strength: float | None
    passages: int | None = None  # how many chunks a document has

    @property
    def prominence(self) -> float:
        """What to show first when there is no room for everything."""
        return (1 if self.strength is None else self.strength) * (0.5 + self.record.importance)

    def as_json(self) -> Json:
        record = self.record
        fields = {
            "id": record.id,
            "text": record.content,
            "time": milliseconds(record.created_at),
            "type": self.type,
            "category": record.category if record.category != self.type else None,
            "title": record.title,
            "keywords": record.keywords or None,
            "source": "saved by an agent" if record.is_agents_instruction else record.source,
            "importance": record.importance,
            "emotion": record.emotion,
            "strength": None if self.strength is None else round(float(self.strength), 3),
            "archived": record.state is State.ARCHIVED or None,
            "passages": self.passages,
        }
        return {name: value for name, value in fields.items() if value is not None}


def milliseconds(time: datetime) -> int:
    return int(time.timestamp() * 1000)


def visible_entries(records: Sequence[Record], strengths: Mapping[str, float]) -> list[Entry]:
    """Newest first."""
    entries = []
    documents = defaultdict(list)
    for record in records:
        if record.store not in SEARCHABLE_STORES or record.state not in SEARCHABLE_STATES:
            continue
        record = redacted(record)
        if record.document:
            documents[record.scope, record.document].append(record)
        else:
            kind = _TYPE_OF_STORE.get(record.store, record.category)
            entries.append(Entry(record, kind, strengths.get(record.id)))
    entries += [_document(path, chunks, strengths) for (_, path), chunks in documents.items()]
    return sorted(entries, key=lambda each: (each.record.created_at, each.record.id), reverse=True)


def _document(path: str, chunks: list[Record], strengths: Mapping[str, float]) -> Entry:
    chunks.sort(key=lambda chunk: chunk.position or 0)
    vectors = [chunk.vectors for chunk in chunks if chunk.vectors is not None]
    whole = replace(
        chunks[0],
        content="\n\n".join(chunk.content for chunk in chunks),
        created_at=max(chunk.created_at for chunk in chunks),
        # The name alone: pages get shared, and folders and query strings can be private.
        title=re.split(r"[/\\]", path.partition("?")[0].rstrip("/"))[-1],
        vectors=np.concatenate(vectors) if vectors else None,
    )
    known = [strengths[chunk.id] for chunk in chunks if chunk.id in strengths]
    return Entry(whole, "document", max(known, default=None), len(chunks))
