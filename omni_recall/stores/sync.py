"""Stores a text unless it says nothing new. The same for every store that can be searched."""

from dataclasses import replace
from datetime import datetime

from omni_recall import validation
from omni_recall.backends.engine import Filter
from omni_recall.errors import UsageError
from omni_recall.records import Record, Revision, State, Store, Written
from omni_recall.search.corrections import is_later
from omni_recall.search.subjects import CERTAIN
from omni_recall.storage import lookup, revisions
from omni_recall.storage.links import neighbourhood
from omni_recall.stores.collection import Collection
from omni_recall.stores.documents.stored import is_entry, load_documents, name_of
from omni_recall.stores.secrets import SecretGuard
from omni_recall.text.duplicates import fingerprint, overlap

NEAR_DUPLICATE = 0.9
_COMPARED = 8
_NAMED = 3


def sync(
    collection: Collection,
    record: Record,
    threshold: float,
    guard: SecretGuard,
    replaces: str | None = None,
) -> Written:
    where = duplicate_candidates(record)
    threshold = validation.fraction(threshold, "threshold")
    outdated = lookup.load_visible(collection.workspace, [replaces]) if replaces else []
    if outdated and outdated[0].store is not record.store:
        raise UsageError(f"{replaces} is in another store. Use `forget {replaces}` for it.")
    revisions.require_replaceable(outdated)
    if outdated and is_entry(entry := outdated[0]):
        outdated = load_documents(collection.workspace, [entry.document or ""])[name_of(entry)].body
    revisions.require_changeable(outdated, record.origin)
    _ = collection.vectorizer  # first, since catching up on embeddings changes versions
    record, promoted = collection.with_kind(guard.protect_record(record))
    record = collection.embedded(record)
    wording = fingerprint(record.content)
    hits, (neighbours,) = collection.surroundings(record, where, _COMPARED, neighbourhood(record))
    hits = [hit for hit in hits if hit.record.id != replaces]
    neighbours += [hit.record for hit in hits]
    same = [hit for hit in hits if fingerprint(hit.record.content) == wording]
    twins = [
        hit
        for hit in hits
        if hit not in same
        and hit.record.state is State.LIVE
        and max(hit.similarity, overlap(record.content, hit.record.content)) >= NEAR_DUPLICATE
    ]
    batch = collection.batch()
    repeated = [hit for hit in same if hit.similarity >= threshold or threshold <= NEAR_DUPLICATE]
    if repeated:
        known = max(repeated, key=lambda hit: hit.record.created_at)
        corrections = [known.record.links.get(other.id, 0) for other in neighbours]
        superseded = max(corrections) >= CERTAIN or any(
            _follows(twin.record, known.record, record.created_at) for twin in twins
        )
        newer = record.created_at > known.record.created_at
        revived = superseded or (newer and known.record.state is not State.LIVE)
        # The user's saying what an agent had saved makes it the user's own instruction.
        confirmed = known.record.is_agents_instruction and record.is_users_instruction
        changeable = revisions.may_change(known.record, record.origin)
        if not outdated and not confirmed and not (revived and changeable):
            if any(corrections) and changeable:  # said again, it ends what seemed to end it
                collection.link(batch, known.record, neighbours)
            if (noted := _with_repeat(known.record, record)) != known.record:
                batch.amend(noted)
            batch.commit()
            return Written("duplicate", known.record.id, (known,))
        record = _restated(known.record, record) if changeable else known.record
    elif not same and not any(fingerprint(old.content) == wording for old in outdated):
        batch.require_none(collection.unless_written_meanwhile(record, where))
    batch.amend(*(turn for turn in promoted if turn.id not in (record.id, replaces)))
    record = revisions.supersede(batch, outdated, record)
    batch.write(record)
    collection.link(batch, record, neighbours)
    revisions.delete_summaries(collection.workspace, batch, outdated)
    guard.commit(batch)
    named = [
        hit for hit in hits if hit in twins or (hit not in same and hit.similarity >= threshold)
    ]
    return Written("stored", record.id, tuple(named[:_NAMED]))


def _follows(twin: Record, known: Record, now: datetime) -> bool:
    return twin.id in known.links or (known.id not in twin.links and is_later(twin, known, now))


def _with_repeat(known: Record, again: Record) -> Record:
    """One note stands for a fact that was said twice, so forgetting it must find both exchanges."""
    exchange = again.metadata.get("exchange") if again.is_from_transcript else None
    if not isinstance(exchange, str) or exchange == known.metadata.get("exchange"):
        return known
    return replace(known, repeated_in=tuple(dict.fromkeys((*known.repeated_in, exchange))))


def _restated(known: Record, again: Record) -> Record:
    """A fact that changed and changed back, or had been archived, is the newest once more."""
    return replace(
        _with_repeat(known, again),
        created_at=again.created_at,
        state=State.LIVE,
        origin=again.origin,
        position=None,
        history=(
            *known.history,
            Revision(known.content, known.updated_at or known.created_at, origin=known.origin),
        ),
        updated_at=None,
    )


def duplicate_candidates(record: Record) -> Filter:
    """The rows that can make this one a duplicate."""
    if record.store in (Store.PROFILES, Store.INSTRUCTIONS):
        return Filter(record.store, scopes=(record.scope,), categories=(record.category,))
    # Not a document's chunk, which may go at its next sync, nor a captured turn, which no
    # listing shows.
    where = Filter(record.store, scopes=(record.scope,), only="notes")
    return where.listed() if record.store is Store.MEMORIES else where
