"""A store's vectors in memory, by partition, for an exact scan."""

import sqlite3
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from omni_recall.errors import ConflictError
from omni_recall.records import Store
from omni_recall.vectors import Vectors

# Growing by blocks never copies what is already loaded.
_SMALLEST_BLOCK, _LARGEST_BLOCK = 256, 8192
_MOST_DROPPED = 0.1  # the share of a partition that may be deleted vectors


class Cosines(NamedTuple):
    ids: NDArray[np.int64]  # of vectors, ascending
    values: NDArray[np.float32]


NO_COSINES = Cosines(np.empty(0, np.int64), np.empty(0, np.float32))


def merged(parts: Sequence[Cosines]) -> Cosines:
    if len(parts) <= 1:
        return parts[0] if parts else NO_COSINES
    ids = np.concatenate([part.ids for part in parts])
    order = np.argsort(ids, kind="stable")
    return Cosines(ids[order], np.concatenate([part.values for part in parts])[order])


class VectorMirror:
    """Follows an append-only table. Rows deleted there linger here until the next reload, so
    callers confirm every vector id against the table."""

    def __init__(self, store: Store) -> None:
        self._table = f"{store}_vectors"
        self._lock = threading.Lock()
        self._space: object = None
        self._partitions: dict[int, _Blocks] = {}

    def cosines(self, db: sqlite3.Connection, partition: int, vector: Vectors) -> Cosines:
        with self._lock:
            loaded = self._follow(db, partition)
            blocks, ids = list(loaded.blocks), loaded.ids
        if blocks and blocks[0].shape[1] != len(vector):
            raise ConflictError("The store changed its embedding model.")
        values, start = np.empty(len(ids), np.float32), 0
        for block in blocks:
            # Not `dot`, whose BLAS threads stall whenever another process wants a core.
            np.vecdot(block[: len(ids) - start], vector, out=values[start : start + len(block)])
            start += len(block)
        return Cosines(ids, values)

    def _follow(self, db: sqlite3.Connection, partition: int) -> _Blocks:
        space = db.execute("select value from omni_meta where key = 'space'").fetchone()
        if space != self._space:
            self._space = space
            self._partitions.clear()
        query = "select count from omni_dropped_vectors where partition_id = ?"
        (dropped,) = db.execute(query, (partition,)).fetchone() or (0,)
        loaded = self._partitions.get(partition)
        if not loaded or dropped - loaded.dropped_before > _MOST_DROPPED * len(loaded.ids):
            loaded = self._partitions[partition] = _Blocks(dropped)
        last = int(loaded.ids[-1]) if len(loaded.ids) else 0
        query = (
            f"select id, vector from {self._table} where partition_id = ? and id > ? order by id"
        )
        loaded.extend(db.execute(query, (partition, last)))
        return loaded


class _Blocks:
    def __init__(self, dropped_before: int) -> None:
        self.dropped_before = dropped_before
        self.blocks: list[Vectors] = []
        self.ids = NO_COSINES.ids
        self._room = 0  # in the last block

    def extend(self, cursor: sqlite3.Cursor) -> None:
        while True:
            room = self._room or min(_LARGEST_BLOCK, max(_SMALLEST_BLOCK, len(self.ids)))
            if not (rows := cursor.fetchmany(min(1024, room))):
                return
            ids, blobs = zip(*rows, strict=True)
            vectors = np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), -1)
            if not self._room:
                self.blocks.append(np.empty((room, vectors.shape[1]), np.float32))
            self.blocks[-1][-room:][: len(rows)] = vectors
            self._room = room - len(rows)
            self.ids = np.concatenate([self.ids, ids])
