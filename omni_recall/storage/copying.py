"""Copies a whole store from one engine to another, vectors and use counts included."""

from collections.abc import Iterator
from dataclasses import replace

import orjson

from omni_recall.backends.engine import Changes, Contents, Filter, Link, Put, Read, Readable
from omni_recall.feedback import checkpoint
from omni_recall.records import Record, Store
from omni_recall.storage.batch import UNINDEXED, is_linked, put

_PAGE = 1000


def pages(source: Contents, least_version: int = 0, resize: bool = False) -> Iterator[Changes]:
    """What makes an empty store equal to the source. `resize` is for one whose columns may have
    been made for another model's vectors."""
    space = source.meta.get("space")
    dimensions = orjson.loads(space)["dimensions"] if space and resize else None
    yield Changes(meta=source.meta, dimensions=dimensions)
    links: list[Link] = []
    for store in Store:
        where = Filter(store, None)
        while rows := source.rows.read(Read(where, _PAGE, "stored", vectors=True))[0]:
            checkpoint()
            puts = (_as_new(source.upgraded(row)) for row in rows)
            links += (Link(row.id, *link) for row in rows for link in row.links.items())
            yield Changes(
                [each._replace(least_version=least_version) for each in puts],
                unlinked=[row.id for row in rows if is_linked(row)],  # the source may have none
            )
            where = where.added_since(rows)
    # Last, since storing a row lifts its tombstone and drops its links.
    yield Changes(hashes=source.tombstones, links=links)


class WithoutCaptured:
    """A store's rows, less its captured turns."""

    def __init__(self, rows: Readable) -> None:
        self._rows = rows

    def read(self, *reads: Read) -> list[list[Record]]:
        return self._rows.read(*(replace(read, where=read.where.listed()) for read in reads))

    def versions(self, store: Store) -> dict[str, int]:
        where, found = Filter(store, None), dict[str, int]()
        while rows := self.read(Read(where, _PAGE, "stored", text=False))[0]:
            found |= {row.id: row.version for row in rows}
            where = where.added_since(rows)
        return found


def versions(source: Contents) -> dict[str, int]:
    return {uid: n for store in Store for uid, n in source.rows.versions(store).items()}


def _as_new(record: Record) -> Put:
    record = replace(record, version=0)
    return Put(record, UNINDEXED) if record.store.encrypted else put(record)
