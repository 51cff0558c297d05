"""One call by the shell or MCP: its caller's console, its store, and where its notices go."""

import time
import traceback
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import orjson

from omni_recall.api.connections import Connections
from omni_recall.api.memory import Memory
from omni_recall.config.loading import settings_from
from omni_recall.errors import InputError, RecallError, UsageError
from omni_recall.feedback import Listener, listening
from omni_recall.files import decode
from omni_recall.records import Json, Origin
from omni_recall.resident.console import Console
from omni_recall.validation import LONGEST_TEXT

FAILED, WRONG_USAGE, CANCELLED = 1, 2, 130


class Call(Listener):
    def __init__(self, console: Console, connections: Connections, origin: Origin) -> None:
        self._origin = origin
        self.console = console
        self.connections = connections
        self.json = False
        self._noticed: set[str] = set()
        self._started: dict[str, float] = {}
        self._next_progress = 0.0
        self._bar_showing = False

    @cached_property
    def memory(self) -> Memory:
        settings = settings_from(*self.console.variables())
        workspace = self.connections.workspace(settings)
        return Memory(workspace, Path(self.console.cwd), self._origin, self.console.environment)

    def run(self, work: Callable[[], int]) -> int:
        """Returns the exit status. Notices and any error go to the console."""
        try:
            with listening(self):
                return work()
        except KeyboardInterrupt:
            return CANCELLED
        except BrokenPipeError:
            raise
        except Exception as error:
            if not isinstance(error, RecallError):
                error = RecallError(_unexpected(error, self.console))
            self.end_progress()
            self.console.report_error(type(error).__name__, str(error))
            return WRONG_USAGE if isinstance(error, UsageError) else FAILED

    def invoke(self, method: str, arguments: tuple[object, ...], options: Json) -> int:
        """Calls a method of `Memory`, and writes its result as JSON."""

        def work() -> int:
            result = getattr(self.memory, method)(*arguments, **options)
            self.console.write_output(orjson.dumps(result))
            return 0

        return self.run(work)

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
            self.console.report_notice(message)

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


def _unexpected(error: Exception, console: Console) -> str:
    if console.environment.get("OMNI_RECALL_DEBUG"):
        return traceback.format_exc()
    if isinstance(error, MemoryError):
        return "Out of memory. Free some, or split the input into parts."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'The system refused'}: {error.strerror}."
    # The exception's own text might quote a secret.
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Unexpected {type(error).__name__} in {place.name}, line {place.lineno}. "
        "Run it again with OMNI_RECALL_DEBUG=1 and report what that shows."
    )
