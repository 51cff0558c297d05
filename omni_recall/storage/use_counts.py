"""Counts uses in memory and writes them later, so that a read never waits for a write."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from omni_recall.backends.engine import Engine, Use
from omni_recall.errors import StorageError
from omni_recall.records import Record

FLUSH_SECONDS = 1.0  # soon, since the file is not at rest until then


class UseCounter:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._pending: dict[str, Use] = {}
        self._generation = engine.generation
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None

    def add(self, ids: Iterable[str], now: datetime) -> None:
        with self._lock:
            self._drop_if_replaced()
            for record_id in ids:
                earlier = self._pending.get(record_id)
                self._pending[record_id] = Use(earlier.times + 1 if earlier else 1, now)
            if self._pending and not self._timer:
                self._timer = threading.Timer(FLUSH_SECONDS, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def current(self, record: Record) -> Record:
        """With the uses that are not written yet."""
        if self._generation is self._engine.generation and (use := self._pending.get(record.id)):
            return replace(record, uses=record.uses + use.times, used_at=use.last)
        return record

    def flush(self) -> None:
        with self._lock:
            self._drop_if_replaced()
            pending, self._pending = self._pending, {}
            if self._timer:
                self._timer.cancel()
            self._timer = None
        if not pending:
            return
        # A busy or read-only store must not fail a read; the counts wait for the next flush.
        with suppress(StorageError):
            self._engine.record_uses(pending)
            return
        with self._lock:
            self._pending = pending | self._pending

    def _drop_if_replaced(self) -> None:
        if self._generation is not (current := self._engine.generation):
            self._generation, self._pending = current, {}
