"""What can be done to any row by its id: get, update, history, forget, purge and recover."""

from collections.abc import Sequence
from dataclasses import replace

from omni_recall import validation
from omni_recall.backends.engine import Filter
from omni_recall.records import Record, State, Store
from omni_recall.storage.batch import Batch
from omni_recall.storage.lookup import existing, load, load_unsealed, load_visible
from omni_recall.storage.revisions import delete_summaries, reworded
from omni_recall.storage.workspace import Workspace

RECOVERABLE = (State.FORGOTTEN, State.REPLACED, State.ARCHIVED)


def update(workspace: Workspace, record_id: str, content: str) -> Record:
    (record,) = load_visible(workspace, [record_id])
    record = replace(
        reworded(record, validation.text(content), workspace.clock()), state=State.LIVE
    )
    batch = Batch(workspace)
    batch.write(record)
    delete_summaries(workspace, batch, [record])
    batch.commit()
    return record


def lineage(workspace: Workspace, record_id: str) -> list[Record]:
    """The record, then everything it replaced, and what those replaced."""
    records = load_unsealed(workspace, [record_id])
    earlier = _predecessors(workspace, records, opened=True)
    return records + [record for record in earlier if record.state is not State.SEALED]


def forget(workspace: Workspace, ids: Sequence[str], whole_documents: bool) -> list[str]:
    records = _with_documents(workspace, load_unsealed(workspace, ids), whole_documents)
    batch = Batch(workspace)
    batch.amend(*(replace(record, state=State.FORGOTTEN) for record in records))
    delete_summaries(workspace, batch, records)
    batch.commit()
    return [record.id for record in records]


def purge(workspace: Workspace, ids: Sequence[str], whole_documents: bool) -> list[str]:
    """Needs no key. What a record replaced is its history, and goes with it."""
    records = _with_documents(workspace, load(workspace, ids, opened=False), whole_documents)
    records += _predecessors(workspace, records, opened=False, only_retired=True)
    batch = Batch(workspace)
    batch.delete(*records)
    delete_summaries(workspace, batch, records)
    batch.changes.scrub = True
    workspace.uses.flush()
    batch.commit()
    return [record.id for record in records]


def recover(workspace: Workspace, ids: Sequence[str], whole_documents: bool) -> list[str]:
    """Returns the ids that were not already live."""
    records = _with_documents(workspace, load_unsealed(workspace, ids), whole_documents)
    hidden, now = [record for record in records if record.state in RECOVERABLE], workspace.clock()
    batch = Batch(workspace)
    batch.write(*(replace(r, state=State.LIVE, arrived_at=now) for r in hidden))
    batch.commit()
    return [record.id for record in hidden]


def recoverable(
    workspace: Workspace, scopes: Sequence[str] | None, limit: int | None
) -> list[Record]:
    """Newest first. Encrypted rows are listed without their text, and a document once."""
    limit = validation.limit(limit)
    records = [
        replace(record, content="(encrypted)") if store.encrypted else record
        for store in Store
        for record in workspace.read(Filter(store, RECOVERABLE, scopes), limit)
    ]
    whole = {record.document for record in records if record.document and not record.position}
    records = [r for r in records if not (r.document in whole and r.position)]
    return sorted(records, key=lambda record: record.created_at, reverse=True)[:limit]


def _predecessors(
    workspace: Workspace, records: list[Record], opened: bool, only_retired: bool = False
) -> list[Record]:
    seen, found = {record.id for record in records}, []
    while wanted := [old for record in records for old in record.replaces if old not in seen]:
        records = [
            old
            for old in existing(workspace, wanted, opened).values()
            if not only_retired or (old.state is State.REPLACED and old.replaced_by in seen)
        ]
        seen.update(record.id for record in records)
        found += records
    return found


def _with_documents(workspace: Workspace, records: list[Record], wanted: bool) -> list[Record]:
    documents = {(record.document, record.scope) for record in records if record.document}
    if not (wanted and documents):
        return records
    chunks = workspace.read(Filter(Store.MEMORIES, None, documents=[name for name, _ in documents]))
    notes = [record for record in records if not record.document]
    return notes + [chunk for chunk in chunks if (chunk.document, chunk.scope) in documents]
