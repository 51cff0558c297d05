"""Captured turns for tests, as the lines of an export."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from omni_recall.backends.engine import Filter
from omni_recall.records import Kind, State, Store
from omni_recall.storage.batch import Batch

ALLOW = "[memory.capture]\nconversations = true\n"
_START = datetime(2030, 6, 1, tzinfo=UTC)


def exchange(number, said, reply, **fields):
    return [
        {
            "omni_recall": 2,
            "id": f"m-{2 * number + place:016x}",
            "content": f"{role.title()}: {text}",
            "source": "claude-code:one",
            "created_at": (_START + timedelta(minutes=number, seconds=place)).isoformat(),
            "category": "conversation",
            "importance": 0.5,
            "metadata": {"conversation": "claude-code:one", "turn": str(number), "role": role},
            "kind": "captured",
            **fields,
        }
        for place, (role, text) in enumerate((("user", said), ("assistant", reply)))
    ]


def captured(memory):
    where = Filter(Store.MEMORIES, None, kinds=(Kind.CAPTURED,))
    return list(memory._workspace.scan(where, vectors=True))


def with_vectors(memory):
    return {row.id for row in captured(memory) if row.vectors is not None}


def archive(memory, ids):
    batch = Batch(memory._workspace)
    batch.amend(*(replace(row, state=State.ARCHIVED) for row in captured(memory) if row.id in ids))
    batch.commit()
