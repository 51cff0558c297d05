"""Serves calls until it is idle, stopped, outdated, or its folders are gone."""

import marshal
import os
import select
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import orjson

from omni_recall.api.connections import Connections
from omni_recall.errors import RecallError
from omni_recall.installation import CHECKOUT, PACKAGE
from omni_recall.precedence import going_first
from omni_recall.records import Origin
from omni_recall.resident import address, control, wire
from omni_recall.resident.background import BackgroundJobs
from omni_recall.resident.call import Call
from omni_recall.resident.console import Console
from omni_recall.resident.launch import folder_lock

Handler = Callable[[list[str], Console, Connections], int]

IDLE_SECONDS = 30 * 60
WATCH_SECONDS = 2
# Each process holds a model, so when there are many, the idle ones give way sooner.
_CROWD, _CROWDED_IDLE_SECONDS = 8, 20
_MOST_CALLS = 256
_STOP_SECONDS = 10


class _Caller(Console):
    def __init__(self, connection: socket.socket, stopping: threading.Event) -> None:
        self._connection, self._stopping = connection, stopping
        self._hang_up = select.poll()
        self._hang_up.register(connection, select.POLLIN)
        sent = marshal.loads(wire.receive(connection)[1])
        self.request: wire.Request = sent[0]
        self.environment, self.cwd, interactive, self.files = sent[1:]
        self.interactive_output, self.interactive_errors = interactive

    def read_input(self, limit: int) -> bytes:
        wire.send(self._connection, wire.WANT_INPUT, str(limit).encode())
        return wire.receive(self._connection)[1]

    def write_output(self, data: bytes) -> None:
        for start in range(0, len(data), 1 << 24):
            wire.send(self._connection, wire.STDOUT, data[start : start + (1 << 24)])

    def write_error(self, data: bytes) -> None:
        wire.send(self._connection, wire.STDERR, data)

    def report_notice(self, message: str) -> None:
        wire.send_values(self._connection, wire.NOTICE, message)

    def report_error(self, kind: str, message: str) -> None:
        wire.send_values(self._connection, wire.ERROR, kind, message)

    def cancelled(self) -> bool:
        # A client sends nothing unasked, so anything to read is its hanging up.
        return self._stopping.is_set() or bool(self._hang_up.poll(0))


class Server:
    def __init__(self, listener: socket.socket, path: str, handler: Handler) -> None:
        self._listener, self._path, self._handler = listener, path, handler
        self._socket_file = _identity(path)
        # An installer rewrites every file, so one tells; a checkout may change in any.
        sources = PACKAGE.glob("**/*.py" if CHECKOUT else "__init__.py")
        self._sources = list(map(str, sources))
        self._code = self._code_stamp()
        self._connections = Connections()
        self._background = BackgroundJobs(self._connections)
        self._folders: set[Path] = set()
        self._idle_seconds = float(IDLE_SECONDS)
        self._active: set[socket.socket] = set()
        self._kept_open: list[socket.socket] = []
        self._started = self._last_call = time.monotonic()
        self._calls = 0
        self._retired, self._stopping = threading.Event(), threading.Event()

    def serve(self) -> None:
        threading.Thread(target=self._accept, daemon=True).start()
        while not self._retired.wait(WATCH_SECONDS):
            idle = 0 if self._active else time.monotonic() - self._last_call
            if self._abandoned():
                self._stopping.set()
                self._retire()
            elif not self._background.tend(idle) and idle > self._patience():
                self._retire()
        # Calls under way finish, unless they were told to stop and do not.
        waited = 0.0
        while self._active and waited < _STOP_SECONDS:
            time.sleep(0.005)
            waited += 0.005 * self._stopping.is_set()
        if not self._folders_gone():
            self._connections.close()

    def _accept(self) -> None:
        workers = ThreadPoolExecutor(_MOST_CALLS)
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:  # out of descriptors; callers wait in the queue
                time.sleep(0.05)
                continue
            self._active.add(connection)
            workers.submit(self._answer, connection)

    def _answer(self, connection: socket.socket) -> None:
        try:
            with suppress(OSError):  # the caller has gone
                self._run(connection, _Caller(connection, self._stopping))
        finally:
            self._active.discard(connection)
            connection.close()

    def _run(self, connection: socket.socket, caller: _Caller) -> None:
        if caller.request[0] in (control.STATUS, control.STOP):
            self._control(connection, caller)
            return
        if self._retired.is_set() or self._code_stamp() != self._code:
            self._retire()
            return  # unanswered, the client starts a fresh process
        # A name such as /dev/stdin leads to another file here than in the caller's process.
        same_files = caller.files == address.named_files(caller.request, caller.cwd)
        if not (same_files and self._wanted(caller)):
            wire.send(connection, wire.DECLINED)
            return
        wire.send(connection, wire.ACCEPTED)
        self._calls += 1
        try:
            with going_first():
                if isinstance(caller.request, list):
                    status = self._handler(caller.request, caller, self._connections)
                else:
                    status = Call(caller, self._connections, Origin.MCP).invoke(*caller.request)
            self._note_folders()
            wire.send(connection, wire.EXIT, bytes([status]))
        finally:
            self._last_call = time.monotonic()

    def _control(self, connection: socket.socket, caller: _Caller) -> None:
        wire.send(connection, wire.ACCEPTED)
        if caller.request[0] == control.STOP:
            self._kept_open.append(connection.dup())  # its closing tells the caller we are gone
            self._stopping.set()
            self._retire()
        seconds = round(time.monotonic() - self._started)
        caller.write_output(
            orjson.dumps({"pid": os.getpid(), "seconds": seconds, "calls": self._calls})
        )
        wire.send(connection, wire.EXIT, b"\0")

    def _wanted(self, caller: _Caller) -> bool:
        """The client cannot afford to read .env, which may also turn this process off."""
        with suppress(RecallError, ValueError):  # the command itself reports bad settings
            variables, _ = caller.variables()
            self._idle_seconds = float(variables.get("OMNI_RECALL_IDLE_SECONDS", IDLE_SECONDS))
            return address.enabled(variables)
        return True

    def _retire(self) -> None:
        with suppress(OSError), folder_lock(self._path):
            if _identity(self._path) == self._socket_file:
                os.unlink(self._path)
        self._retired.set()

    def _patience(self) -> float:
        volatile = not all(w.settings.storage.persistent for w in self._connections.in_use())
        with suppress(OSError):
            if not volatile and len(os.listdir(os.path.dirname(self._path))) > _CROWD:
                return min(self._idle_seconds, _CROWDED_IDLE_SECONDS)
        return self._idle_seconds

    def _note_folders(self) -> None:
        for workspace in self._connections.in_use():
            for folder in (
                workspace.settings.config_folder,
                workspace.settings.storage.data_folder,
            ):
                if folder not in self._folders and os.path.exists(folder):
                    self._folders = self._folders | {folder}

    def _folders_gone(self) -> bool:
        return not all(map(os.path.exists, self._folders))

    def _abandoned(self) -> bool:
        if self._folders_gone():
            return True
        return not self._active and _identity(self._path) != self._socket_file

    def _code_stamp(self) -> list[int] | None:
        try:
            return [os.stat(source).st_mtime_ns for source in self._sources]
        except OSError:
            return None


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
