"""What the resident process does by itself while nobody is calling."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from omni_recall.api.connections import Connections
from omni_recall.errors import ModelError, RecallError
from omni_recall.storage.backlog import embed_waiting
from omni_recall.storage.links import link_waiting
from omni_recall.storage.workspace import Workspace

QUIET_SECONDS = 120
_CHECK_SECONDS = 3600


def _finish_backlog(workspace: Workspace) -> None:
    with suppress(ModelError):  # notes can be linked by their words meanwhile
        embed_waiting(workspace)
    link_waiting(workspace)


class BackgroundJobs:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._next_check = 0.0
        self._worker: threading.Thread | None = None

    def tend(self, idle_seconds: float) -> bool:
        """Starts whatever may be due. Returns whether any work is under way."""
        if self._worker and self._worker.is_alive():
            return True
        workspaces = self._connections.in_use()
        if idle_seconds and (behind := [each for each in workspaces if each.backlog.is_set()]):
            return self._start(_finish_backlog, behind)
        if idle_seconds < QUIET_SECONDS or time.monotonic() < self._next_check:
            return False
        from omni_recall.lifecycle.hygiene import daily_upkeep

        self._next_check = time.monotonic() + _CHECK_SECONDS
        return self._start(daily_upkeep, workspaces)

    def _start(self, job: Callable[[Workspace], object], workspaces: list[Workspace]) -> bool:
        def work() -> None:
            for workspace in workspaces:
                workspace.backlog.clear()
                with suppress(RecallError):  # nobody is listening; `doctor` shows what is left
                    job(workspace)

        self._worker = threading.Thread(target=work, daemon=True)
        self._worker.start()
        return True
