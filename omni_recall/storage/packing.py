"""Packs everything that gives a record's text away into one `content`, and unpacks it."""

import base64
import re
import zlib
from dataclasses import replace

import numpy as np
import orjson

from omni_recall.backends.rows import from_details, to_details
from omni_recall.errors import InputError
from omni_recall.records import Kind, Record

# A capsule is a promise not to look, not a secret: it must open on its date with no key at hand.
_CAPSULE_VERSION = 1
_CAPSULE_PREFIX = f"capsule{_CAPSULE_VERSION}:"
_ANY_CAPSULE = re.compile(r"capsule([0-9]{1,9}):")
_LARGEST_CAPSULE = 1 << 28


def seal_capsule(record: Record) -> Record:
    packed = zlib.compress(pack(replace(record, vectors=None)))
    if record.kind is not Kind.CAPTURED:  # which stays half of an exchange, and on this machine
        record = replace(record, kind=Kind.NOTE)
    return with_opaque_content(record, _CAPSULE_PREFIX + base64.urlsafe_b64encode(packed).decode())


def open_capsule(record: Record) -> Record:
    if (found := _ANY_CAPSULE.match(record.content)) and int(found[1]) > _CAPSULE_VERSION:
        raise InputError(
            f"The capsule {record.id} was sealed by a newer omni-recall. Upgrade omni-recall."
        )
    try:
        packed = base64.urlsafe_b64decode(record.content.removeprefix(_CAPSULE_PREFIX))
        return unpack(record, zlib.decompressobj().decompress(packed, _LARGEST_CAPSULE))
    except ValueError, KeyError, TypeError, zlib.error:
        raise InputError(
            f"The capsule {record.id} is damaged. Restore it from a backup, or purge it."
        ) from None


def pack(record: Record) -> bytes:
    details = to_details(_only_wording(record))
    vectors = [] if record.vectors is None else list(record.vectors.astype("<f4"))
    return orjson.dumps(
        details
        | {
            "content": record.content,
            "metadata": record.metadata,
            "vectors": [base64.b64encode(vector.tobytes()).decode() for vector in vectors],
        }
    )


def unpack(record: Record, packed: bytes) -> Record:
    fields = orjson.loads(packed)
    details = from_details(fields)
    vectors = [np.frombuffer(base64.b64decode(vector), "<f4") for vector in fields["vectors"]]
    return replace(
        record,
        content=fields["content"],
        metadata=fields["metadata"],
        title=details["title"],
        keywords=details["keywords"],
        history=details["history"],
        vectors=np.array(vectors) if vectors else None,
    )


def _only_wording(record: Record) -> Record:
    return replace(
        record, emotion=None, origin=None, replaces=(), replaced_by=None, arrived_at=None
    )


def with_opaque_content(record: Record, content: str) -> Record:
    return replace(
        record, content=content, metadata={}, title=None, keywords=(), history=(), vectors=None
    )
