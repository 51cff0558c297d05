"""A document as its rows, and how a change to them is written."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from omni_recall.backends.engine import Filter, Read
from omni_recall.documents.chunks import Chunk
from omni_recall.feedback import progress
from omni_recall.records import SEARCHABLE_STATES, Cause, Record, State, Store, SyncState, digest
from omni_recall.storage.backlog import EMBEDDING_BATCH
from omni_recall.storage.batch import Batch
from omni_recall.storage.vectorizer import Vectorizer
from omni_recall.storage.workspace import Workspace
from omni_recall.vectors import Vectors

type Name = tuple[str, str]  # a document's scope, and the `document` of its rows
type Embedded = dict[tuple[str | None, str], Vectors | None]  # by vector space and text

_NEVER_SYNCED = SyncState()


@dataclass(frozen=True, slots=True)
class StoredDocument:
    """The first row is its entry, which keeps its id whatever text comes to be first."""

    rows: Sequence[Record]

    @property
    def entry(self) -> Record:
        return self.rows[0]

    @property
    def forgotten(self) -> bool:
        cause = sync_of(self.entry).cause
        if self.entry.state is not State.FORGOTTEN or cause in (Cause.CHUNK, Cause.OUTDATED):
            return False
        # Format 1 gave no cause, and could forget a first chunk by itself.
        return all(row.state in (State.FORGOTTEN, State.REPLACED) for row in self.rows)

    @property
    def body(self) -> list[Record]:
        """The chunks that make up its text, and are hidden and shown together."""
        apart = {row.id for row in self.apart}
        return [row for row in self.rows if row.id not in apart]

    @property
    def apart(self) -> list[Record]:
        """The chunks that are hidden for a reason of their own."""
        forgotten = self.forgotten

        def is_apart(row: Record) -> bool:
            if row.state is not State.FORGOTTEN:
                return row.state is State.REPLACED
            return not forgotten or sync_of(row).cause in (Cause.CHUNK, Cause.OUTDATED)

        return list(filter(is_apart, self.rows))

    @property
    def text(self) -> str:
        return "\n\n".join(row.content for row in self.body or [self.entry])


def sync_of(row: Record) -> SyncState:
    return row.sync or _NEVER_SYNCED


def with_sync(row: Record, **fields: Any) -> Record:
    return replace(row, sync=replace(sync_of(row), **fields))


def in_state(row: Record, state: State, cause: Cause | None = None) -> Record:
    return replace(row, state=state, sync=replace(sync_of(row), cause=cause))


def name_of(row: Record) -> Name:
    return row.scope, row.document or ""


def is_entry(row: Record) -> bool:
    return bool(row.document) and not row.position


def checksum(text: str) -> str:
    return digest(text)[:10]


def text_as_read(row: Record) -> str:
    """For a chunk from format 1, whose history began again at each sync."""
    return row.history[0].content if row.history else row.content


def is_edited(row: Record) -> bool:
    if known := sync_of(row).checksum:
        return known != checksum(row.content)
    return text_as_read(row) != row.content


def new_chunk(template: Record, chunk: Chunk) -> Record:
    """Its id follows from its text, so that two machines that share a folder agree on it."""
    return replace(
        template,
        id=Store.MEMORIES.id_for(f"{template.scope}\n{template.document}\n{chunk.text}"),
        content=chunk.text,
        metadata=template.metadata | {"headings": list(chunk.headings)},
        sync=SyncState(checksum=checksum(chunk.text)),
    )


def with_ids_of(chunks: Iterable[Record]) -> Read:
    """A row keeps its id through moves and edits, so a new chunk's own id may be in use."""
    return Read(Filter(Store.MEMORIES, None, ids=[chunk.id for chunk in chunks]), text=False)


def with_free_ids(rows: Iterable[Record], taken: set[str]) -> list[Record]:
    return [
        replace(row, id=Store.MEMORIES.new_id()) if row.id in taken and not row.version else row
        for row in rows
    ]


def arranged(rows: Iterable[Record], whole: SyncState) -> list[Record]:
    """Numbers the rows. The first takes what `whole` says of the document."""
    result: list[Record] = []
    for position, row in enumerate(rows):
        own = sync_of(row)
        sync = replace(
            _NEVER_SYNCED if position else whole,
            location=whole.location,
            checksum=own.checksum,
            cause=own.cause,
        )
        result.append(replace(row, position=position, sync=sync))
    return result


def chunks_of(documents: Iterable[str]) -> Filter:
    return Filter(Store.MEMORIES, None, documents=sorted(set(documents)))


def load_documents(workspace: Workspace, documents: Iterable[str]) -> dict[Name, StoredDocument]:
    """In every scope."""
    where = chunks_of(documents)
    return as_documents(workspace.read(where) if where.documents else ())


def as_documents(found: Iterable[Record]) -> dict[Name, StoredDocument]:
    rows: dict[Name, list[Record]] = defaultdict(list)
    for row in found:
        rows[name_of(row)].append(row)
    return {
        name: StoredDocument(sorted(chunks, key=lambda row: (row.position or 0, row.seq)))
        for name, chunks in rows.items()
    }


def changes(
    workspace: Workspace,
    before: Iterable[Record],
    after: Iterable[Record],
    embedded: Embedded | None = None,
) -> Batch:
    """Writes only the rows that differ, and embeds only text that has no vectors yet.
    `embedded` carries what was embedded over to a retry."""
    vectorizer = Vectorizer(workspace)
    batch = Batch(workspace, vectorizer)
    stored = {row.id: row for row in before}
    searchable = {row.text: row.id for row in stored.values() if row.state in SEARCHABLE_STATES}
    fresh: list[Record] = []
    for row in after:
        old = stored.pop(row.id, None)
        if row == old:
            continue
        has_vectors = old and old.state in SEARCHABLE_STATES and old.text == row.text
        if has_vectors or row.state not in SEARCHABLE_STATES:
            batch.amend(row)
        else:
            fresh.append(row)
    batch.delete(*stored.values())

    embedded = {} if embedded is None else embedded
    if donors := [searchable[row.text] for row in fresh if row.text in searchable]:
        for donor in workspace.read(Filter(Store.MEMORIES, ids=donors), vectors=True):
            embedded[vectorizer.space, donor.text] = donor.vectors
    by_text = {row.text: row for row in fresh}
    lacking = [row for text, row in by_text.items() if (vectorizer.space, text) not in embedded]
    for start in range(0, len(lacking), EMBEDDING_BATCH):
        part = lacking[start : start + EMBEDDING_BATCH]
        for row, vectors in zip(part, vectorizer.records(part), strict=True):
            embedded[vectorizer.space, row.text] = vectors
        if len(lacking) > 2 * EMBEDDING_BATCH:
            progress("Embedding", start + len(part), len(lacking))
    batch.write(*(replace(r, vectors=embedded.get((vectorizer.space, r.text))) for r in fresh))
    return batch
