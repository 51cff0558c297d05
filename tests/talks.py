"""Captured conversations as export lines, so that a test needs no hook to have some."""

from datetime import UTC, datetime, timedelta

from omni_recall.exchanges import turn_ids
from omni_recall.records import EXTRACT_SOURCE, Store
from tests.helpers import lines


class Talk:
    def __init__(self, memory, session="one", day=1, **fields):
        self.memory, self.name, self.fields = memory, f"claude-code:{session}", fields
        self.transcript = f"/transcripts/{session}.jsonl"
        self.time = datetime(2030, 1, day, 12, tzinfo=UTC)
        self.turns = {}

    def say(self, user, reply="Done."):
        """Returns the exchange's id. A turn that is None is left out."""
        ids = turn_ids(Store.MEMORIES.id_for(f"{self.name} {len(self.turns)}"))
        rows = []
        for id, role, text in zip(ids, ("user", "assistant"), (user, reply), strict=True):
            self.time += timedelta(minutes=1)
            link = {"conversation": self.name, "turn": f"key {id}", "role": role}
            self.turns[id] = {
                "omni_recall": 2,
                "id": id,
                "content": f"{role.title()}: {text}",
                "source": self.name,
                "category": "conversation",
                "importance": 0.5,
                "created_at": self.time.isoformat(),
                "metadata": link | {"transcript": self.transcript},
                "kind": "captured",
                **self.fields,
            }
            rows += [self.turns[id]] if text else []
        self.memory.import_file(lines(*rows))
        return ids[0]

    def note(self, exchange, content, link=None, **fields):
        """`link` replaces the "exchange" of its metadata, which a note of format 1 lacks."""
        turn = self.turns[exchange]
        row = turn | {
            "id": Store.MEMORIES.id_for(content),
            "content": content,
            "source": EXTRACT_SOURCE,
            "category": "fact",
            "kind": "note",
            "metadata": turn["metadata"] | ({"exchange": exchange} if link is None else link),
        }
        self.memory.import_file(lines(row | fields))
        return row["id"]
