"""Records to table rows and back. Both engines have the same columns."""

from collections.abc import Sequence
from dataclasses import fields as dataclass_fields
from datetime import UTC, datetime
from typing import Any

import orjson

from omni_recall.backends.candidates import partition_id
from omni_recall.backends.engine import Put, Tally
from omni_recall.records import (
    DEFAULT_CATEGORY,
    DEFAULT_IMPORTANCE,
    Cause,
    Json,
    Kind,
    Origin,
    Record,
    Revision,
    State,
    SyncState,
    Taken,
)
from omni_recall.vectors import Vectors

_EPOCH = datetime.fromtimestamp(0, UTC)
_SYNC_TYPES: dict[str, Any] = {
    **{field.name: type(field.default) for field in dataclass_fields(SyncState)},
    "cause": Cause,
}
_KINDS = frozenset(Kind)
SEQ_COLUMN = 14  # among `selected_columns`


def selected_columns(
    json_object: str, content: str = "content", text: bool = True, absent: Sequence[str] = ()
) -> str:
    """What `to_record` reads, from a table `t` joined to its use counts `u`.
    `json_object` is the engine's name for the aggregate that makes one."""
    content = f"t.{content}" if text else "''"
    kind = "null" if "kind" in absent else "t.kind"
    # A table that lacks columns is of format 1, which has no links either.
    links = (
        f"(select cast({json_object}(newer, confidence) as text) "
        "from omni_links where older = t.uid)"
    )
    return (
        f"t.uid, {content}, t.created_at, t.source, t.category, t.importance, "
        "cast(t.metadata as text), t.scope, t.state, t.document, t.position, t.unlock_at, "
        f"t.updated_at, t.version, t.seq, cast(t.details as text), u.uses, u.used_at, {kind}, "
        f"{'null' if absent else links}"
    )


def to_record(row: Sequence[Any], vectors: Vectors | None = None) -> Record:
    (uid, content, created, source, category, importance, metadata, scope, state) = row[:9]
    (document, position, unlock, updated, version, seq, details, uses, used, kind) = row[9:19]
    links = orjson.loads(row[19] or "{}")
    awaits_links = links.pop("", None) is not None
    # Rows written with plain SQL may hold nulls, and metadata that is not an object.
    metadata = orjson.loads(metadata) if metadata else None
    if not isinstance(metadata, dict):
        metadata = {} if metadata is None else {"value": metadata}
    return Record(
        id=uid,
        content=content,
        created_at=parse_time(created) or _EPOCH,
        source=source,
        category=category or DEFAULT_CATEGORY,
        importance=DEFAULT_IMPORTANCE if importance is None else float(importance),
        metadata=metadata,
        scope=scope,
        state=State(state),
        document=document,
        position=position,
        unlock_at=parse_time(unlock),
        updated_at=parse_time(updated),
        version=version,
        seq=seq,
        uses=uses or 0,
        used_at=parse_time(used),
        links=links,
        awaits_links=awaits_links,
        vectors=vectors,
        **from_kind(kind if kind in _KINDS else None),
        **(from_details(orjson.loads(details)) if details else {}),
    )


def to_tally(row: Sequence[Any]) -> Tally:
    source, scope, state, exchanges, first, last, text_bytes, vectors = row
    first, last = parse_time(first) or _EPOCH, parse_time(last) or _EPOCH
    return Tally(source or "", scope, State(state), exchanges, first, last, text_bytes, vectors)


def to_row(put: Put) -> Json:
    """Every written column but `terms` and the vectors, whose forms differ by engine."""
    record, entry = put.record, put.entry
    is_note = record.kind is Kind.NOTE and not record.kind_pending
    return record_columns(record) | {
        "position": None if is_note else record.position,
        "version": max(record.version + 1, put.least_version),
        "length": entry.length,
        "thread": entry.thread,
        "speaker": entry.speaker,
        "traits": entry.traits,
        "fingerprint": entry.fingerprint,
        "partition_id": partition_id(record) if entry.fingerprint else None,  # or it is hidden
        "passages": 0 if record.vectors is None else len(record.vectors),
    }


def record_columns(record: Record) -> Json:
    """The columns that hold the record itself, as against what is worked out from it."""
    return {
        "uid": record.id,
        "content": record.content,
        "created_at": time_text(record.created_at),
        "source": record.source,
        "category": record.category,
        "importance": record.importance,
        "metadata": record.metadata,
        "scope": record.scope,
        "state": record.state.value,
        "kind": None if record.kind_pending else record.kind.value,
        "document": record.document,
        "position": record.position,
        "unlock_at": record.unlock_at and time_text(record.unlock_at),
        "updated_at": record.updated_at and time_text(record.updated_at),
        "details": to_details(record) or None,
    }


def to_details(record: Record) -> Json:
    """The fields that no query filters on, where they are set."""
    details = {
        "title": record.title,
        "keywords": list(record.keywords) or None,
        "emotion": record.emotion,
        "origin": record.origin and record.origin.value,
        "history": [_from_revision(earlier) for earlier in record.history] or None,
        "replaces": list(record.replaces) or None,
        "replaced_by": record.replaced_by,
        "repeated_in": list(record.repeated_in) or None,
        "taken": record.taken and {"by": list(record.taken.by), "from": record.taken.state.value},
        "sync": record.sync and _from_sync(record.sync),
        "arrived_at": record.arrived_at and time_text(record.arrived_at),
    }
    return {name: value for name, value in details.items() if value is not None}


def from_details(details: Json) -> Json:
    """Keyword arguments for Record."""
    return {
        "title": details.get("title"),
        "keywords": tuple(details.get("keywords", ())),
        "emotion": details.get("emotion"),
        "origin": _origin(details),
        "history": tuple(map(_to_revision, details.get("history", ()))),
        "replaces": tuple(details.get("replaces", ())),
        "replaced_by": details.get("replaced_by"),
        "repeated_in": tuple(map(str, details.get("repeated_in", ()))),
        "taken": _to_taken(details["taken"]) if "taken" in details else None,
        "sync": _to_sync(details["sync"]) if "sync" in details else None,
        "arrived_at": parse_time(details.get("arrived_at")),
    }


def _to_taken(stored: Json) -> Taken:
    return Taken(tuple(map(str, stored["by"])), State(stored["from"]))


def _from_sync(sync: SyncState) -> Json:
    return {name: value for name in _SYNC_TYPES if (value := getattr(sync, name))}


def _to_sync(stored: Json) -> SyncState:
    """Converts each value, since an export or a Markdown comment may have been mistyped."""
    known = (name for name in dict(stored) if name in _SYNC_TYPES)
    return SyncState(**{name: _SYNC_TYPES[name](stored[name]) for name in known})


def from_kind(word: str | None) -> Json:
    """Keyword arguments for Record. None is from a writer that did not say."""
    return {"kind_pending": True} if word is None else {"kind": Kind(word)}


def _from_revision(earlier: Revision) -> Json:
    optional = {
        "title": earlier.title,
        "keywords": list(earlier.keywords),
        "origin": earlier.origin and earlier.origin.value,
    }
    return {
        "content": earlier.content,
        "time": time_text(earlier.time),
        **{name: value for name, value in optional.items() if value},
    }


def _to_revision(fields: Json) -> Revision:
    return Revision(
        content=fields["content"],
        time=datetime.fromisoformat(fields["time"]),
        title=fields.get("title"),
        keywords=tuple(fields.get("keywords", ())),
        origin=_origin(fields),
    )


def _origin(fields: Json) -> Origin | None:
    return Origin(fields["origin"]) if "origin" in fields else None


def time_text(moment: datetime) -> str:
    """UTC and of fixed width, so that text order is time order."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def parse_time(text: str | None) -> datetime | None:
    if not text:
        return None
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
