"""What can be done to any row by its id: update, history, forget and recover."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from omni_recall import validation
from omni_recall.backends.engine import Filter
from omni_recall.errors import UsageError
from omni_recall.feedback import notice
from omni_recall.lifecycle import documents
from omni_recall.records import Origin, Record, State, Store
from omni_recall.search.corrections import is_statement
from omni_recall.storage.batch import Batch
from omni_recall.storage.lookup import existing, load_unsealed, load_visible
from omni_recall.storage.revisions import delete_summaries, require_changeable, reworded
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.collection import Collection
from omni_recall.stores.documents.stored import is_entry
from omni_recall.stores.secrets import SecretGuard

RECOVERABLE = (State.FORGOTTEN, State.REPLACED, State.RETIRED, State.ARCHIVED)


def get(workspace: Workspace, record_id: str) -> Record:
    return documents.whole(workspace, load_unsealed(workspace, [record_id])[0])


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
    (old,) = load_visible(workspace, [record_id])
    require_changeable([old], guard.origin)
    protect = str if old.store.encrypted else guard.protect
    new = reworded(
        old,
        old.content if content is None else protect(validation.text(content)),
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
    batch.write(replace(new, state=State.LIVE))
    delete_summaries(workspace, batch, [old])
    guard.commit(batch)
    # Counted and not quoted, since an encrypted row's labels are as private as its text.
    if keywords is None and (dropped := len(old.keywords) - len(new.keywords)):
        notice(f"Dropped {dropped} keyword(s) that the text no longer has. --keywords sets them.")
    return new


def history(workspace: Workspace, record_id: str) -> list[Record]:
    """The record and its earlier wordings, then the same for everything that it replaced."""
    records = [get(workspace, record_id)]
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
    workspace: Workspace, ids: Sequence[str], whole_documents: bool, origin: Origin
) -> list[str]:
    selection = documents.select(workspace, load_unsealed(workspace, ids), whole_documents)
    require_changeable(selection.rows, origin)
    records = list(documents.forgotten(selection))
    batch = Batch(workspace)
    batch.amend(*records)
    delete_summaries(workspace, batch, records)
    batch.commit()
    return [record.id for record in records]


def recover(workspace: Workspace, ids: Sequence[str], whole_documents: bool) -> list[str]:
    """Returns the ids that were not already live."""
    selection = documents.select(workspace, load_unsealed(workspace, ids), whole_documents)
    records = documents.hidden_rows(workspace, selection, every_chunk=whole_documents)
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
        # A limit on rows would let one long document crowd out the rest.
        for record in workspace.read(
            Filter(store, RECOVERABLE, scopes), None if store is Store.MEMORIES else limit
        )
    ]
    records = documents.listed_once(records)
    return sorted(records, key=lambda record: record.created_at, reverse=True)[:limit]


def predecessors(
    workspace: Workspace, records: list[Record], opened: bool, only_replaced: bool = False
) -> list[Record]:
    seen, found = {record.id for record in records}, []
    while wanted := [old for record in records for old in record.replaces if old not in seen]:
        records = [
            old
            for old in existing(workspace, wanted, opened).values()
            if not only_replaced or (old.state is State.REPLACED and old.replaced_by in seen)
        ]
        seen.update(record.id for record in records)
        found += records
    return found
