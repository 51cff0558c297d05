"""Updating, forgetting, recovering and purging, where the row is a chunk of a document."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from omni_recall.feedback import notice
from omni_recall.records import Cause, Record, State
from omni_recall.storage.workspace import Workspace
from omni_recall.stores.documents.catalog import key_of, location_of
from omni_recall.stores.documents.places import Places
from omni_recall.stores.documents.revising import digest_of_texts, marks_of, revised
from omni_recall.stores.documents.stored import (
    StoredDocument,
    arranged,
    changes,
    checksum,
    chunks_of,
    in_state,
    is_entry,
    load_documents,
    name_of,
    new_chunk,
    sync_of,
    text_as_read,
    with_free_ids,
    with_ids_of,
    with_sync,
)
from omni_recall.stores.documents.tombstones import tombstones_for
from omni_recall.stores.secrets import SecretGuard


class Selection(NamedTuple):
    rows: list[Record]  # notes, and chunks that were named by themselves
    documents: list[StoredDocument]


class Purge(NamedTuple):
    rows: list[Record]
    amended: list[Record]  # entries that must remember a purged chunk, and not quote it
    tombstones: list[str]


def select(workspace: Workspace, records: Sequence[Record], whole_documents: bool) -> Selection:
    """An entry stands for its document, and with `whole_documents` any chunk does."""
    names = dict.fromkeys(
        name_of(row) for row in records if row.document and (whole_documents or is_entry(row))
    )
    stored = load_documents(workspace, (document for _, document in names))
    rows = [row for row in records if name_of(row) not in names]
    return Selection(rows, [stored[name] for name in names if name in stored])


def whole(workspace: Workspace, record: Record) -> Record:
    """An entry with all of its document's text. Any other row as it is."""
    documents = select(workspace, [record], whole_documents=False).documents
    return replace(record, content=documents[0].text) if documents else record


def replace_text(workspace: Workspace, entry: Record, text: str, guard: SecretGuard) -> Record:
    """`entry` has its new title and keywords, and `text` has been through the guard."""
    from omni_recall.documents.formats import split_text

    (stored,) = select(workspace, [entry], whole_documents=False).documents
    template = Record(
        id="",
        content="",
        created_at=workspace.clock(),
        source=entry.source,
        category=entry.category,
        importance=entry.importance,
        metadata=entry.metadata,
        scope=entry.scope,
        origin=guard.origin,
        document=entry.document,
    )
    distinct = {chunk.text: chunk for chunk in split_text(text, location_of(entry))}
    chunks = [new_chunk(template, chunk) for chunk in distinct.values()]
    # What the user types is meant, even if it is like a chunk that they once forgot.
    body = StoredDocument([with_sync(stored.entry, purged=()), *stored.body[1:]])
    first, *rest = revised(body, chunks, keep_old_text=True)
    first = replace(
        first, title=entry.title, keywords=entry.keywords, updated_at=template.created_at
    )
    digest = sync_of(entry).digest or digest_of_texts(map(text_as_read, stored.rows))
    state = replace(sync_of(entry), location=location_of(entry), digest=digest, edited=True)
    rows = arranged([first, *rest, *stored.apart], state)
    (holders,) = workspace.engine.read(with_ids_of(chunks))
    batch = changes(workspace, stored.rows, with_free_ids(rows, {row.id for row in holders}))
    its_rows = replace(chunks_of([entry.document or ""]), scopes=(entry.scope,))
    batch.require_none(its_rows.added_since(stored.rows))
    guard.commit(batch)
    notice(
        f"{entry.id} is the document {entry.location}, so its whole text was replaced. The old "
        "text is in `history`. The file is untouched, and a sync takes it again once it changes."
    )
    return rows[0]


def forgotten(selection: Selection) -> Iterator[Record]:
    for row in selection.rows:
        if not row.document:
            yield replace(row, state=State.FORGOTTEN)
        else:
            is_superseded = sync_of(row).cause is Cause.SUPERSEDED
            yield in_state(row, State.FORGOTTEN, Cause.SUPERSEDED if is_superseded else Cause.CHUNK)
    for stored in selection.documents:
        yield from (
            in_state(row, State.FORGOTTEN, Cause.DOCUMENT) for row in stored.body or [stored.entry]
        )
        # Format 1 gave no cause, and these must not come back with the rest.
        unexplained = (row for row in stored.apart if stored.body and not sync_of(row).cause)
        yield from (with_sync(row, cause=Cause.CHUNK) for row in unexplained)


def hidden_rows(workspace: Workspace, selection: Selection, every_chunk: bool) -> Iterator[Record]:
    """What `recover` shows. A chunk that was forgotten by itself needs naming, or `every_chunk`."""
    named = [row for row in selection.rows if row.document and row.state is not State.LIVE]
    yield from (row for row in selection.rows if not row.document)
    documents = {name_of(stored.entry): stored for stored in selection.documents}
    for stored in select(workspace, named, whole_documents=True).documents:
        # One chunk cannot be shown while the rest of its document is hidden.
        if stored.forgotten or stored.entry.state is State.RETIRED:
            documents[name_of(stored.entry)] = stored
    rows = {row.id: row for row in named}
    for stored in documents.values():
        rows |= {row.id: row for row in stored.body}
        if every_chunk or not stored.body:
            current = (r for r in stored.apart if sync_of(r).cause in (Cause.CHUNK, None))
            rows |= {row.id: row for row in current}
        entry = rows[stored.entry.id] = stored.entry
        if Places().is_gone(location_of(entry)):  # or the next sync of anything would undo this
            rows[entry.id] = with_sync(entry, kept=True)
    yield from (with_sync(row, cause=None) for row in rows.values())


def listed_once(records: Sequence[Record]) -> list[Record]:
    """Of hidden rows: a hidden document as its entry, and the chunks forgotten by themselves."""
    hidden = {
        name_of(row) for row in records if is_entry(row) and sync_of(row).cause is not Cause.CHUNK
    }
    return [
        row
        for row in records
        if not row.document
        or is_entry(row)
        or (name_of(row) not in hidden and sync_of(row).cause is not Cause.SUPERSEDED)
    ]


def to_purge(workspace: Workspace, records: Sequence[Record], whole_documents: bool) -> Purge:
    selection = select(workspace, records, whole_documents)
    purge = Purge(list(selection.rows), [], [])
    names = {name_of(stored.entry) for stored in selection.documents}
    # A sync into another scope leaves a forgotten copy there, which the user may never have seen.
    everywhere = load_documents(workspace, (document for _, document in names))
    copies = [
        stored for name, stored in everywhere.items() if name not in names and stored.forgotten
    ]
    places = Places()
    for stored in selection.documents + copies:
        entry = stored.entry
        purge.rows.extend(stored.rows)
        keys = [key_of(entry), *places.of(location_of(entry)).keys, sync_of(entry).digest]
        purge.tombstones.extend(tombstones_for(keys, [row.content for row in stored.rows]).keys)

    chunks = [row for row in selection.rows if row.document]
    for stored in select(workspace, chunks, whole_documents=True).documents:
        entry = stored.entry
        if not is_entry(entry):  # format 1 could purge a first chunk by itself
            continue
        for chunk in (row for row in chunks if name_of(row) == name_of(entry)):
            entry = _without(entry, chunk)
        purge.amended.append(entry)
    return purge


def _without(entry: Record, chunk: Record) -> Record:
    history = list(entry.history)
    for text in (chunk.content, *(old.content for old in chunk.history)):
        history = [replace(old, content=old.content.replace(text, "[purged]")) for old in history]
    marks = [] if sync_of(chunk).cause is Cause.SUPERSEDED else marks_of(chunk)
    if marks and not sync_of(chunk).checksum:
        marks.append(checksum(text_as_read(chunk)))
    entry = with_sync(entry, purged=tuple(dict.fromkeys((*sync_of(entry).purged, *marks))))
    replaces = tuple(old for old in entry.replaces if old != chunk.id)
    return replace(entry, history=tuple(history), replaces=replaces)
