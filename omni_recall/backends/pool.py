"""Lends each thread a connection of its own, and gives up those that are not in use."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from omni_recall.errors import StorageError
from omni_recall.feedback import checkpoint

QUEUE_SECONDS = 60
TICK_SECONDS = 0.25


class _Closable(Protocol):
    def close(self) -> None: ...


class NoRoomError(StorageError):
    """The server takes no more connections for now."""


class Pool[Connection: _Closable]:
    """`keep` is asked from time to time about each idle connection, and told for how many seconds
    it has been idle. Without it, they stay open."""

    def __init__(
        self,
        connect: Callable[[], Connection],
        size: int,
        usable: Callable[[Connection], bool] = lambda _: True,
        keep: Callable[[Connection, float], bool] | None = None,
    ) -> None:
        self._connect = connect
        self._usable = usable
        self._keep = keep
        self._slots = threading.Semaphore(size)
        self._idle: list[tuple[Connection, float]] = []  # each with the time of its return
        self._returned = threading.Condition()
        self._closings = 0
        self._reaper: threading.Thread | None = None
        self._held = threading.local()

    @property
    def held(self) -> Connection | None:
        """The one that this thread has borrowed."""
        return getattr(self._held, "connection", None)

    @contextmanager
    def borrow(self) -> Iterator[Connection]:
        """A nested borrow gets the same connection, and so joins its transaction."""
        if (held := self.held) is not None:
            yield held
            return
        with self._slots:
            closings = self._closings
            connection = self._held.connection = self._take()
            try:
                yield connection
            finally:
                self._held.connection = None
                self._give_back(connection, closings)

    def close(self) -> None:
        """Those that are borrowed close when they come back. A later borrow opens a new one."""
        with self._returned:
            self._closings += 1
            while self._idle:
                self._idle.pop()[0].close()

    def _take(self) -> Connection:
        started = time.monotonic()
        while True:
            with self._returned:
                while self._idle:
                    if self._usable(connection := self._idle.pop()[0]):
                        return connection
                    connection.close()
            try:
                return self._connect()
            except NoRoomError:
                if (waited := time.monotonic() - started) > QUEUE_SECONDS:
                    raise
            checkpoint()
            with self._returned:
                if not self._idle:
                    self._returned.wait(random.uniform(0.02, min(0.3, 0.05 + waited / 4)))

    def _give_back(self, connection: Connection, closings: int) -> None:
        with self._returned:
            if closings != self._closings:
                connection.close()
                return
            self._idle.append((connection, time.monotonic()))
            self._returned.notify()
            # A fork leaves the thread behind.
            if self._keep and not (self._reaper and self._reaper.is_alive()):
                self._reaper = threading.Thread(target=self._reap, args=[self._keep], daemon=True)
                self._reaper.start()

    def _reap(self, keep: Callable[[Connection, float], bool]) -> None:
        """Ends with the last idle connection, so that a pool at rest costs nothing."""
        while True:
            time.sleep(TICK_SECONDS)
            with self._returned:
                for entry in list(self._idle):
                    connection, since = entry
                    if not keep(connection, time.monotonic() - since):
                        self._idle.remove(entry)
                        connection.close()
                if not self._idle:
                    self._reaper = None
                    return
