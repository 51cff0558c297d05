"""Starts the resident process. The starter binds the socket and hands it over, so callers queue
on it at once and nobody polls."""

import _socket
import fcntl
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from omni_recall.errors import RecallError
from omni_recall.installation import PACKAGE
from omni_recall.resident import address, wire
from omni_recall.resident.console import Console

_INHERITED = ("HOME", "PATH", "USER", "LOGNAME", "LD_LIBRARY_PATH", "TMPDIR")
_TUNING = {
    "MALLOC_ARENA_MAX": "2",  # an arena for each thread would keep memory that none uses
    "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin
}
# Runs this very copy of the package, without letting what lies beside it shadow other modules.
_BOOT = (
    "import gc, sys; gc.disable(); "
    "sys.path.insert(0, sys.argv.pop(1)); import omni_recall; del sys.path[0]; "
    "from omni_recall.cli.serve import main; main()"
)


@contextmanager
def folder_lock(socket_path: str) -> Iterator[None]:
    """Held to bind or unlink a socket, so that simultaneous starts have one winner."""
    descriptor = os.open(os.path.dirname(socket_path), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def launch(path: str, console: Console) -> _socket.socket | None:
    """A connection, or None where the settings or the platform allow no resident process."""
    try:
        if not address.enabled(console.variables()[0]):
            return None
        with folder_lock(path):
            return wire.connect(path) or _start(path, console.environment)
    except OSError, RecallError:
        return None


def _start(path: str, environment: dict[str, str]) -> _socket.socket | None:
    with suppress(FileNotFoundError):
        os.unlink(path)
    # No passphrase or token: each call brings its own.
    inherited = {
        name: value
        for name, value in environment.items()
        if name in _INHERITED or name.startswith(("XDG_", "PYTHON", "OPENBLAS_"))
    }
    python = [sys.executable, "-P", "-X", "utf8", "-c", _BOOT]
    listener = _socket.socket(_socket.AF_UNIX)
    try:
        listener.bind(path)
        os.chmod(path, 0o600)
        listener.listen(1024)
        subprocess.Popen(
            [*python, str(PACKAGE.parent), str(listener.fileno()), path],
            cwd="/",
            env=_TUNING | inherited | address.library_variables(environment),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            start_new_session=True,
            umask=0o077,
        )
        return wire.connect(path)
    finally:
        listener.close()
