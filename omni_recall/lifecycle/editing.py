"""What can be done to any row by its id: update, history, forget and recover."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from omni_recall import validation
from omni_recall.backends.engine import Filter
from omni_recall.errors import NotFoundError, UsageError
from omni_recall.exchanges import exchange_ids
from omni_recall.feedback import notice
from omni_recall.lifecycle import barring, documents, exchanges
from omni_recall.lifecycle.provenance import predecessors
from omni_recall.lifecycle.surroundings import around
from omni_recall.records import Kind, Origin, Record, State, Store
from omni_recall.search.corrections import is_statement
from omni_recall.storage.batch import Batch
from omni_recall.storage.lookup import load_unsealed, load_visible, with_both_turns
from omni_recall.storage.revisions import delete_summaries, require_changeable, reworded
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.collection import Collection
from omni_recall.stores.documents.stored import is_entry
from omni_recall.stores.secrets import SecretGuard

RECOVERABLE = (State.FORGOTTEN, State.REPLACED, State.RETIRED, State.ARCHIVED)


def get(
    workspace: Workspace,
    record_id: str,
    count: int | None = None,
    scopes: Sequence[str] | None = None,
) -> list[Record]:
    """Its whole document or exchange, or with a count, that many on each side of it too."""
    (record,) = load_unsealed(workspace, [record_id])
    if scopes is not None and record.scope not in scopes:
        raise NotFoundError(f"{record.id} belongs to another scope. The scope `all` reaches it.")
    if count is not None:
        return around(workspace, record, count)
    return [documents.whole(workspace, exchanges.whole(workspace, record))]


def update(
    workspace: Workspace,
    record_id: str,
    guard: SecretGuard,
    content: str | None,
    title: str | None,
    keywords: Sequence[str] | None,
) -> Record:
    if content is None and title is None and keywords is None:
        raise UsageError("Give the new text, a title or keywords.")
    old = exchanges.whole(workspace, *load_visible(workspace, [record_id]))
    require_changeable([old], guard.origin)
    protect = str if old.store.encrypted else guard.protect
    text = old.content if content is None else protect(validation.text(content))
    new = reworded(
        old,
        exchanges.labelled_text(old, text) if old.kind is Kind.CAPTURED else text,
        workspace.clock(),
        guard.origin,
        None if title is None else protect(validation.label(title, "title")),
        None if keywords is None else tuple(map(protect, validation.keywords(keywords))),
    )
    if is_entry(old) and content is not None:
        if new.content == documents.whole(workspace, old).content:
            return update(workspace, record_id, guard, None, title, new.keywords)
        return documents.replace_text(workspace, new, new.content, guard)
    batch = Batch(workspace)
    if new.content != old.content and is_statement(new) and not new.store.encrypted:
        collection = Collection(workspace)
        batch, new = collection.batch(), collection.embedded(new)
        collection.link(batch, new, collection.neighbours(new))
    if new.kind is Kind.CAPTURED:
        new = exchanges.reword(workspace, batch, new)
    else:
        batch.write(replace(new, state=State.LIVE))
    delete_summaries(workspace, batch, [old])
    guard.commit(batch)
    # Counted and not quoted, since an encrypted row's labels are as private as its text.
    if keywords is None and (dropped := len(old.keywords) - len(new.keywords)):
        notice(f"Dropped {dropped} keyword(s) that the text no longer has. --keywords sets them.")
    return new


def history(workspace: Workspace, record_id: str) -> list[Record]:
    """The record and its earlier wordings, then the same for everything that it replaced."""
    records = get(workspace, record_id)
    # A document's chunks may have been reworded one by one.
    for document in documents.select(workspace, records, whole_documents=False).documents:
        records += (row for row in document.body[1:] if row.history)
    records += predecessors(workspace, records, opened=True)
    return [each for r in records if r.state is not State.SEALED for each in _wordings(r)]


def _wordings(record: Record) -> Iterator[Record]:
    yield record
    for old in reversed(record.history):
        record = replace(
            record,
            content=old.content,
            created_at=old.time,
            title=old.title,
            keywords=old.keywords or record.keywords,
            origin=old.origin,
            state=State.REPLACED,
            history=(),
            replaces=(),
        )
        yield record


def forget(
    workspace: Workspace,
    ids: Sequence[str],
    whole_documents: bool,
    origin: Origin,
    conversations: Sequence[str] = (),
) -> list[str]:
    selection = _select(workspace, ids, whole_documents, conversations)
    require_changeable(selection.rows, origin)
    # A row that is named is forgotten for its own sake, and only its own `recover` brings it back.
    named = [replace(row, taken=None) for row in documents.forgotten(selection)]
    reach = exchanges.reach(workspace, selection.rows, conversations)
    taken = list(exchanges.forgotten(reach))
    batch = Batch(workspace)
    batch.amend(*named, *taken)
    delete_summaries(workspace, batch, named + taken)
    barring.bar(workspace, batch.changes, reach.absent)
    batch.commit()
    gone = [row for row in taken if reach.rows[row.id].state is not State.FORGOTTEN]
    exchanges.report("Forgot", gone, conversations)
    exchanges.report_what_stays(reach, named, purged=False)
    return exchange_ids(named + gone)


def recover(
    workspace: Workspace,
    ids: Sequence[str],
    whole_documents: bool,
    conversations: Sequence[str] = (),
) -> list[str]:
    """Returns the ids that were not already live."""
    selection = _select(workspace, ids, whole_documents, conversations)
    records = documents.hidden_rows(workspace, selection, every_chunk=whole_documents)
    now = workspace.clock()
    named = [
        replace(row, state=State.LIVE, arrived_at=now, taken=None)
        for row in records
        if row.state in RECOVERABLE
    ]
    # A note that it had replaced may have been recovered since.
    reach = exchanges.reach(workspace, selection.rows, conversations, only_replaced=False)
    released = exchanges.released(reach, selection.rows, conversations)
    batch = Batch(workspace)
    batch.write(*named, *(row for row in released if row.kind is not Kind.CAPTURED))
    # These wait for their vectors, since a conversation can be long.
    batch.amend(*(row for row in released if row.kind is Kind.CAPTURED))
    barring.lift(workspace, batch.changes, reach.absent)
    batch.commit()
    back = [row for row in released if row.state is not State.FORGOTTEN]
    # Or the next daily run would archive an old exchange again.
    turns = (row for row in named + back if row.kind is Kind.CAPTURED and row.state is State.LIVE)
    workspace.uses.add(exchange_ids(turns), now)
    exchanges.report("Recovered", back, conversations)
    exchanges.report_what_stays_hidden(reach, back)
    return exchange_ids(named + back)


def _select(
    workspace: Workspace, ids: Sequence[str], whole_documents: bool, conversations: Sequence[str]
) -> documents.Selection:
    records = load_unsealed(workspace, ids) if ids or not conversations else []
    return documents.select(workspace, with_both_turns(workspace, records), whole_documents)


def recoverable(
    workspace: Workspace, scopes: Sequence[str] | None, limit: int | None
) -> list[Record]:
    """Newest first. Encrypted rows are listed without their text, and a document, an exchange or
    a conversation once."""
    limit = validation.limit(limit)
    memories = Filter(Store.MEMORIES, RECOVERABLE, scopes)
    # A limit on rows would let one long document crowd out the rest.
    records = documents.listed_once(workspace.read(memories.listed()))
    records = exchanges.listed_once(workspace, records, memories)
    records += (
        replace(record, content="(encrypted)") if store.encrypted else record
        for store in Store
        if store is not Store.MEMORIES
        for record in workspace.read(replace(memories, store=store), limit)
    )
    return sorted(records, key=lambda record: record.created_at, reverse=True)[:limit]
