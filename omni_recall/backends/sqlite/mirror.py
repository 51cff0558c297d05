"""A store's vectors in memory, for an exact scan."""

import sqlite3
import threading

import numpy as np
from numpy.typing import NDArray

from omni_recall.errors import ConflictError
from omni_recall.records import Store
from omni_recall.vectors import Vectors

_BLOCK = 8192  # growing by blocks never copies what is already loaded


class VectorMirror:
    """Follows an append-only table. Rows deleted there linger here until the next reload, so
    callers confirm every vector id against the table."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._clear(None)

    def cosines(
        self, db: sqlite3.Connection, vector: Vectors
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Every vector's id, ascending, and its cosine to `vector`."""
        with self._lock:
            self._follow(db)
            blocks, ids = list(self._blocks), self._ids
        if blocks and blocks[0].shape[1] != len(vector):
            raise ConflictError("The store changed its embedding model.")
        cosines = np.empty(len(ids), np.float32)
        for start, block in zip(range(0, len(ids), _BLOCK), blocks, strict=True):
            # Not `dot`, whose BLAS threads stall whenever another process wants a core.
            np.vecdot(block[: len(ids) - start], vector, out=cosines[start : start + _BLOCK])
        return ids, cosines

    def _clear(self, space: object) -> None:
        self._space = space
        self._blocks: list[Vectors] = []
        self._ids: NDArray[np.int64] = np.empty(0, np.int64)
        self._next_audit = _BLOCK

    def _follow(self, db: sqlite3.Connection) -> None:
        table = f"{self._store}_vectors"
        space = db.execute("select value from omni_meta where key = 'space'").fetchone()
        if space != self._space:
            self._clear(space)
        elif len(self._ids) >= self._next_audit:
            self._next_audit = len(self._ids) * 5 // 4
            if db.execute(f"select count(*) from {table}").fetchone()[0] < 0.75 * len(self._ids):
                self._clear(space)
        last = int(self._ids[-1]) if len(self._ids) else 0
        cursor = db.execute(f"select id, vector from {table} where id > ? order by id", (last,))
        while rows := cursor.fetchmany(min(1024, _BLOCK - len(self._ids) % _BLOCK)):
            ids, blobs = zip(*rows, strict=True)
            vectors = np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), -1)
            if not (used := len(self._ids) % _BLOCK):
                self._blocks.append(np.empty((_BLOCK, vectors.shape[1]), np.float32))
            self._blocks[-1][used : used + len(rows)] = vectors
            self._ids = np.concatenate([self._ids, ids])
