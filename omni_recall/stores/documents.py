"""Keeps a document's chunks among the memories, in step with the file or page."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from omni_recall.backends.engine import Filter
from omni_recall.documents.chunks import Chunk, Document
from omni_recall.documents.reader import read_documents
from omni_recall.feedback import progress
from omni_recall.records import SEARCHABLE_STATES, Record, State, Store, storable
from omni_recall.results import DocumentReport
from omni_recall.storage.backlog import EMBEDDING_BATCH
from omni_recall.storage.batch import Batch
from omni_recall.storage.vectorizer import Vectorizer
from omni_recall.storage.workspace import Workspace, retrying
from omni_recall.text.duplicates import fingerprint
from omni_recall.validation import Labels
from omni_recall.vectors import Vectors


def sync_documents(
    workspace: Workspace,
    target: Path | str,
    labels: Labels,
    threshold: float,
    *,
    cookie: str | None,
    encoding: str | None,
    within: Path | None,
) -> DocumentReport:
    counts: Counter[str] = Counter()
    first = None
    documents = read_documents(target, cookie=cookie, encoding=encoding, within=within)
    for group in _groups(documents):
        chunks = [
            chunk
            for document in group
            for chunk in _records(workspace, document, labels, threshold)
        ]
        locations = [storable(document.location) for document in group]
        # What was embedded survives a retry.
        counts += retrying(partial(_replace, workspace, locations, chunks, labels.scope, {}))
        counts["documents"] += len(group)
        first = first or next((chunk.id for chunk in chunks), None)
    if isinstance(target, Path) and target.is_dir():
        counts["removed"] += retrying(partial(_retire_missing, workspace, target, labels.scope))
    if counts["added"] >= EMBEDDING_BATCH:
        workspace.engine.optimize()
    return DocumentReport(
        status="stored"
        if counts["added"] or counts["removed"] or counts["amended"]
        else "duplicate",
        id=first,
        similar=[],
        documents=counts["documents"],
        added=counts["added"],
        unchanged=counts["kept"],
        removed=counts["removed"],
    )


def _groups(documents: Iterator[Document]) -> Iterator[list[Document]]:
    """Small documents share a transaction; none is split across two."""
    group: dict[str, Document] = {}
    size = 0
    for document in documents:
        group[document.location] = document
        size += len(document.chunks) + 1
        if size >= EMBEDDING_BATCH:
            yield list(group.values())
            group, size = {}, 0
    if group:
        yield list(group.values())


def _records(
    workspace: Workspace, document: Document, labels: Labels, threshold: float
) -> list[Record]:
    """A chunk's id follows from its text, so an unchanged chunk is the same row. One that repeats
    an earlier chunk of its document is left out: exactly, at a threshold of 1."""
    location, now = storable(document.location), workspace.clock()
    distinct: dict[str, Chunk] = {}
    for chunk in document.chunks:
        distinct.setdefault(chunk.text if threshold == 1 else fingerprint(chunk.text), chunk)
    return [
        Record(
            id=Store.MEMORIES.id_for(f"{labels.scope}\n{location}\n{chunk.text}"),
            content=chunk.text,
            created_at=now,
            source=labels.source or location.rstrip("/").replace(os.sep, "/").rpartition("/")[2],
            category=labels.category,
            importance=labels.importance,
            metadata={"title": storable(document.title), "headings": list(chunk.headings)},
            scope=labels.scope,
            origin=labels.origin,
            document=location,
            position=position,
        )
        for position, chunk in enumerate(distinct.values())
    ]


def _replace(
    workspace: Workspace,
    locations: Sequence[str],
    chunks: list[Record],
    scope: str,
    embedded: dict[tuple[str | None, str], Vectors | None],
) -> Counter[str]:
    where = Filter(Store.MEMORIES, None, (scope,), documents=locations)
    stored = {row.id: row for row in workspace.read(where)}
    vectorizer = Vectorizer(workspace)
    batch, fresh = Batch(workspace, vectorizer), []
    batch.require_none(where.added_since(stored.values()))
    for chunk in chunks:
        old = stored.pop(chunk.id, None)
        if not old or old.state not in SEARCHABLE_STATES or old.content != chunk.content:
            fresh.append(replace(chunk, version=old.version) if old else chunk)
        elif (now := _relabelled(old, chunk)) != old:
            batch.amend(now)
    amended = len(batch.changes.puts)
    lacking = [chunk for chunk in fresh if (vectorizer.space, chunk.id) not in embedded]
    for start in range(0, len(lacking), EMBEDDING_BATCH):
        part = lacking[start : start + EMBEDDING_BATCH]
        for chunk, vectors in zip(part, vectorizer.texts([c.text for c in part]), strict=True):
            embedded[vectorizer.space, chunk.id] = vectors
        if len(lacking) > 2 * EMBEDDING_BATCH:
            progress("Embedding", start + len(part), len(lacking))
    batch.write(*(replace(c, vectors=embedded.get((vectorizer.space, c.id))) for c in fresh))
    batch.delete(*stored.values())
    batch.commit()
    return Counter(
        added=len(fresh), kept=len(chunks) - len(fresh), removed=len(stored), amended=amended
    )


def _relabelled(old: Record, new: Record) -> Record:
    return replace(
        old,
        source=new.source,
        category=new.category,
        importance=new.importance,
        metadata=new.metadata,
        position=new.position,
    )


def _retire_missing(workspace: Workspace, folder: Path, scope: str) -> int:
    """Forgotten, not erased: the file's text may now be nowhere else."""
    under = Filter(
        Store.MEMORIES, scopes=(scope,), documents_under=storable(f"{folder.resolve()}{os.sep}")
    )
    known = {row.document for row in workspace.read(replace(under, only="entries")) if row.document}
    missing = [location for location in known if not os.path.lexists(location)]
    chunks = workspace.read(replace(under, documents=missing)) if missing else []
    batch = Batch(workspace)
    batch.amend(*(replace(chunk, state=State.FORGOTTEN) for chunk in chunks))
    batch.commit()
    return len(chunks)
