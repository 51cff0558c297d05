"""What comes before and after a row: the exchanges or turns of its conversation, or the chunks of
its document. Hidden rows are left out."""

from dataclasses import replace
from datetime import timedelta

from omni_recall.backends.engine import Filter, Read
from omni_recall.errors import UsageError
from omni_recall.exchanges import joined
from omni_recall.lifecycle import exchanges
from omni_recall.records import SEARCHABLE_STATES, Kind, Record
from omni_recall.storage.lookup import with_both_turns
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.documents.stored import load_documents, name_of
from omni_recall.validation import MOST_RESULTS


def around(workspace: Workspace, record: Record, count: int) -> list[Record]:
    """The record in its place among up to `count` on each side. A note stands alone."""
    if count < 0:
        raise UsageError(f"around must be 0 or more, not {count}.")
    if record.document:
        rows = load_documents(workspace, [record.document])[name_of(record)].rows
        thread = [row for row in rows if row.state in SEARCHABLE_STATES or row.id == record.id]
    elif record.is_turn and not record.store.encrypted:
        record = exchanges.whole(workspace, record)
        thread = _turns_near(workspace, record, min(count, MOST_RESULTS))
    else:
        return [record]
    place = [row.id for row in thread].index(record.id)
    return thread[max(0, place - count) : place + count + 1]


def _turns_near(workspace: Workspace, record: Record, count: int) -> list[Record]:
    """By time, since a backfill may store the start of a conversation after its end."""
    where = Filter(record.store, scopes=(record.scope,), source=record.source, kinds=(record.kind,))
    start, end = record.created_at, record.created_at + timedelta(microseconds=1)
    rows = 2 * count + 2 if record.kind is Kind.CAPTURED else count
    found = workspace.engine.read(
        Read(replace(where, until=start), rows),
        Read(where.during((start, end))),  # some exports give every turn one time
        Read(replace(where, since=end), rows, "oldest"),
    )
    # A filter cannot ask for the rows that have no source.
    near = [row for part in found for row in part if row.source == record.source]
    visible = [row for row in with_both_turns(workspace, near) if row.state in SEARCHABLE_STATES]
    thread = {row.id: row for row in (*joined(visible), record)}
    return sorted(thread.values(), key=lambda row: (row.created_at, row.seq))
