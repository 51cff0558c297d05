"""Storing with judgement: hold a text that resembles what is known, and merge on request."""

from collections.abc import Sequence
from dataclasses import replace

from omni_recall import validation
from omni_recall.backends.engine import Filter
from omni_recall.errors import UsageError
from omni_recall.records import DEFAULT_SOURCE, MEMORY_TYPES, Hit, Kind, Record, Store, Written
from omni_recall.search.corrections import is_statement
from omni_recall.search.subjects import CERTAIN, PLAUSIBLE, confidences
from omni_recall.storage import lookup, revisions
from omni_recall.storage.links import nearest, neighbourhood
from omni_recall.stores.collection import Collection
from omni_recall.stores.secrets import SecretGuard
from omni_recall.text.titles import automatic_title
from omni_recall.validation import Labels

SAME_SUBJECT = 0.70
_CANDIDATES = 3
_LARGEST_CLUSTER = 200


def described(
    collection: Collection,
    content: str,
    labels: Labels,
    keywords: Sequence[str],
    emotion: float | None,
    title: str | None,
) -> Record:
    record = labels.record(Store.MEMORIES.new_id(), content, collection.workspace.clock())
    return replace(
        record,
        keywords=validation.keywords(keywords),
        emotion=None if emotion is None else validation.fraction(emotion, "emotion"),
        title=validation.label(title, "title") if title else automatic_title(record.content),
    )


def store(
    collection: Collection,
    record: Record,
    merge_ids: Sequence[str] | None,
    scopes: Sequence[str] | None,
    guard: SecretGuard,
) -> Written:
    if record.category not in MEMORY_TYPES:
        types = ", ".join(MEMORY_TYPES)
        raise UsageError(f"{record.category!r} is not a type. The types are {types}.")
    record, batch = collection.embedded(guard.protect_record(record)), collection.batch()
    merged = _memories(collection, merge_ids) if merge_ids else []
    known = Filter(Store.MEMORIES, scopes=scopes, only="notes").listed()
    reads = neighbourhood(record), nearest(record, replace(known, kinds=(Kind.NOTE,)))
    hits, (neighbours, seen) = collection.surroundings(record, known, _CANDIDATES, *reads)
    if merge_ids is None:
        if similar := _on_its_subject(collection, record, [*seen, *(hit.record for hit in hits)]):
            return Written("held", None, tuple(similar[:_CANDIDATES]))
        batch.require_none(collection.unless_written_meanwhile(record, known))
    record = revisions.supersede(batch, merged, record)
    batch.write(record)
    collection.link(batch, record, [*neighbours, *seen])
    revisions.delete_summaries(collection.workspace, batch, merged)
    guard.commit(batch)
    return Written("stored", record.id)


def _on_its_subject(collection: Collection, record: Record, known: Sequence[Record]) -> list[Hit]:
    """The notes that the record repeats or may correct, likeliest first."""
    notes = list({note.id: note for note in known if is_statement(note)}.values())
    judged = confidences(record, notes, [False] * len(notes), collection.vectorizer.calibration())
    ranked = sorted(zip(judged, notes, strict=True), key=lambda pair: (-pair[0], -pair[1].seq))
    return [
        Hit(note, collection.likeness(record, note), doubtful=confidence < CERTAIN)
        for confidence, note in ranked
        if confidence >= PLAUSIBLE
    ]


def cluster(collection: Collection, anchor_id: str, threshold: float) -> list[Hit]:
    """The anchor, then the memories of its scope that are at least this like it."""
    threshold = validation.fraction(threshold, "threshold")
    vectorizer = collection.vectorizer  # first, since catching up on embeddings changes versions
    (anchor,) = _memories(collection, [anchor_id])
    anchor = replace(anchor, vectors=vectorizer.records([anchor])[0])
    where = Filter(Store.MEMORIES, scopes=(anchor.scope,), only="notes").listed()
    hits = [
        hit
        for hit in collection.similar(anchor, where, _LARGEST_CLUSTER)
        if hit.similarity >= threshold
    ]
    return [Hit(anchor, 1.0), *hits[: _LARGEST_CLUSTER - 1]]


def merge(
    collection: Collection,
    members: Sequence[Hit],
    content: str,
    only: Sequence[str] | None,
    guard: SecretGuard,
) -> Written:
    """`only` pins the cluster to the ids that a preview showed."""
    if only is not None:
        if outside := set(only) - {hit.record.id for hit in members}:
            raise UsageError(f"{min(outside)} is no longer in this cluster. Preview it again.")
        members = [members[0], *(hit for hit in members[1:] if hit.record.id in only)]
    records = [hit.record for hit in members]
    anchor = records[0]
    labels = Labels(
        DEFAULT_SOURCE,
        anchor.category,
        max(r.importance for r in records),
        None,
        anchor.scope,
        guard.origin,
    )
    keywords = [word for record in records for word in record.keywords]
    emotion = max((r.emotion for r in records if r.emotion is not None), default=None)
    merged = replace(
        described(collection, content, labels, keywords, emotion, None),
        uses=sum(record.uses for record in records),
        used_at=max((record.used_at for record in records if record.used_at), default=None),
    )
    batch = collection.batch()
    batch.write(revisions.supersede(batch, records, guard.protect_record(merged)))
    revisions.delete_summaries(collection.workspace, batch, records)
    guard.commit(batch)
    return Written("stored", merged.id, tuple(members))


def _memories(collection: Collection, ids: Sequence[str]) -> list[Record]:
    records = lookup.load_visible(collection.workspace, ids)
    revisions.require_replaceable(records)
    for record in records:
        if record.store is not Store.MEMORIES or record.document:
            raise UsageError(f"{record.id} is not a plain memory, so it cannot be merged.")
    return records
