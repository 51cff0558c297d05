"""One run of a command: its caller's console, its store, and where its notices go."""

import time
from pathlib import Path

from omni_recall.api.connections import Connections
from omni_recall.api.memory import Memory
from omni_recall.config.loading import load_settings
from omni_recall.errors import InputError
from omni_recall.feedback import Listener
from omni_recall.files import decode
from omni_recall.lazy import lazy
from omni_recall.resident.console import Console
from omni_recall.validation import LONGEST_TEXT


class Call(Listener):
    def __init__(self, console: Console, connections: Connections) -> None:
        self.console = console
        self.connections = connections
        self.json = False
        self._noticed: set[str] = set()
        self._started: dict[str, float] = {}
        self._next_progress = 0.0
        self._bar_showing = False

    @lazy
    def memory(self) -> Memory:
        cwd = Path(self.console.cwd)
        return Memory(self.connections.workspace(load_settings(self.console.environment, cwd)), cwd)

    def read_bytes(self, limit: int) -> bytes:
        if len(data := self.console.read_input(limit + 1)) > limit:
            raise InputError(f"stdin is over the limit of {limit:,} bytes. Split it into parts.")
        return data

    def read_text(self) -> str:
        """Without the line end that `echo` and editors add."""
        text = decode(self.read_bytes(4 * LONGEST_TEXT + 8), "stdin", fix="Convert it to UTF-8.")
        return text.removesuffix("\n").removesuffix("\r")

    def print(self, text: str) -> None:
        self.console.write_output(text.encode(errors="surrogateescape"))

    def notice(self, message: str) -> None:
        if message not in self._noticed:
            self._noticed.add(message)
            self.end_progress()
            self._tell(f"{message}\n")

    def progress(self, task: str, done: int, total: int) -> None:
        now, interactive = time.monotonic(), self.console.interactive_errors
        started = self._started.setdefault(task, now)
        if now < self._next_progress and done < total:
            return
        self._next_progress = now + (0.1 if interactive else 3)
        if interactive:
            from tqdm import tqdm

            self._tell(f"\r{tqdm.format_meter(done, total, now - started, 79, task)}")
            self._bar_showing = True
        else:
            self._tell(f"{task}: {done}/{total}\n")

    def end_progress(self) -> None:
        if self._bar_showing:
            self._bar_showing = False
            self._tell("\n")

    def checkpoint(self) -> None:
        if self.console.cancelled():
            raise KeyboardInterrupt

    def _tell(self, text: str) -> None:
        self.console.write_error(text.encode(errors="replace"))
