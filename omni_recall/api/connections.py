"""Keeps engines open between calls."""

import threading
from datetime import datetime

from omni_recall.backends.opening import open_engine
from omni_recall.config.settings import Settings, Storage
from omni_recall.storage.use_counts import UseCounter
from omni_recall.storage.workspace import Clock, Workspace

_MOST_WORKSPACES = 16


def local_now() -> datetime:
    return datetime.now().astimezone()


class Connections:
    """Callers with the same storage share an engine. Keys and decrypted rows live in a
    workspace, which only callers with exactly the same settings share."""

    def __init__(self, clock: Clock | None = None) -> None:
        self._clock = clock or local_now
        self._by_storage: dict[Storage, Workspace] = {}
        self._by_settings: dict[Settings, Workspace] = {}
        self._lock = threading.Lock()

    def workspace(self, settings: Settings) -> Workspace:
        with self._lock:
            if (workspace := self._by_settings.pop(settings, None)) is None:
                if shared := self._by_storage.get(settings.storage):
                    engine, uses = shared.source, shared.uses
                else:
                    engine = open_engine(settings.storage)
                    uses = UseCounter(engine)
                workspace = Workspace(settings, engine, uses, self._clock)
            self._by_storage[settings.storage] = self._by_settings[settings] = workspace
            if len(self._by_settings) > _MOST_WORKSPACES:
                del self._by_settings[next(iter(self._by_settings))]
            return workspace

    def in_use(self) -> list[Workspace]:
        """For each store, the workspace of its latest caller."""
        with self._lock:
            return list(self._by_storage.values())

    def close(self) -> None:
        for workspace in self.in_use():
            workspace.uses.flush()
            workspace.source.close()
