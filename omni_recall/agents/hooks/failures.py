"""What went wrong in each hook's latest run, kept for `doctor`."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from omni_recall.agents.hooks import EVENTS
from omni_recall.errors import SettingsError
from omni_recall.files import private_folder, write_atomically
from omni_recall.resident.console import Console

_MISSPELT = "other"
_LONGEST_CAUSE = 1000


class Failure(NamedTuple):
    event: str
    cause: str
    time: float
    fatal: bool  # otherwise a notice: the hook still did its work


class Failures:
    """Never raises: `doctor` finds an unreadable .env or an unwritable folder by itself."""

    def __init__(self, console: Console) -> None:
        self._folder: Path | None = None
        with suppress(SettingsError):
            self._folder = console.variables()[1] / "hooks"

    def record(self, event: str, cause: str, fatal: bool = True) -> None:
        failure = Failure(event[:40], " ".join(cause.split())[:_LONGEST_CAUSE], time.time(), fatal)
        if self._folder:
            with suppress(OSError):
                private_folder(self._folder.parent)
                path = private_folder(self._folder) / (event if event in EVENTS else _MISSPELT)
                write_atomically(path, json.dumps(failure))

    def clear(self, event: str) -> None:
        if self._folder:
            with suppress(OSError):
                (self._folder / event).unlink()

    def latest(self) -> list[Failure]:
        found = []
        for path in [self._folder / name for name in (*EVENTS, _MISSPELT) if self._folder]:
            with suppress(OSError, ValueError, TypeError):
                found.append(Failure(*json.loads(path.read_bytes())))
        return found
