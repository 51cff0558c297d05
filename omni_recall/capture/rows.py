"""A row that says which turn of which conversation it came from."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from omni_recall import validation
from omni_recall.capture.transcripts import Turn
from omni_recall.records import EXTRACT_SOURCE, Kind, Origin, Record, storable


@dataclass(frozen=True, slots=True)
class Rows:
    """What the rows of one run share."""

    scope: str
    origin: Origin
    path: Path | None
    now: datetime

    def record(
        self, id: str, turn: Turn, content: str, kind: Kind, category: str, **metadata: str
    ) -> Record:
        link = {"conversation": turn.conversation, "turn": turn.key, "role": turn.role}
        place = {"transcript": str(self.path)} if self.path else {}
        source = EXTRACT_SOURCE if kind is Kind.NOTE else turn.conversation
        return Record(
            id=id,
            content=storable(content),
            created_at=turn.time or self.now,
            source=storable(source)[: validation.LONGEST_SOURCE],
            category=category,
            metadata=validation.metadata(link | place | metadata),
            scope=self.scope,
            origin=self.origin,
            kind=kind,
            arrived_at=self.now,
        )
