"""A caller's surroundings. Commands see only this, so they run anywhere alike."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from pathlib import Path
    from typing import TextIO


class Console:
    environment: dict[str, str]
    cwd: str
    interactive_output: bool
    interactive_errors: bool
    _variables: tuple[dict[str, str], Path] | None = None

    def variables(self) -> tuple[dict[str, str], Path]:
        """The environment over the .env files, and the config folder. Read once for a call."""
        if self._variables is None:
            from pathlib import Path

            from omni_recall.config.variables import load_variables

            self._variables = load_variables(self.environment, Path(self.cwd))
        return self._variables

    def read_input(self, limit: int) -> bytes:
        """All of stdin, or the first `limit` bytes."""
        raise NotImplementedError

    def write_output(self, data: bytes) -> None:
        raise NotImplementedError

    def write_error(self, data: bytes) -> None:
        raise NotImplementedError

    def report_notice(self, message: str) -> None:
        self.write_error(f"{message}\n".encode(errors="replace"))

    def report_error(self, kind: str, message: str) -> None:
        """`kind` names a class in `errors`."""
        self.write_error(f"ERROR: {message}\n".encode(errors="replace"))

    def wait_for(self, connection: socket) -> None:
        """Called before each blocking read of a reply, for a caller that can be cancelled."""

    def cancelled(self) -> bool:
        return False


class Terminal(Console):
    """This process's own."""

    def __init__(self) -> None:
        self.environment = dict(os.environ)
        self.cwd = working_folder()
        self.interactive_output, self.interactive_errors = os.isatty(1), os.isatty(2)

    def read_input(self, limit: int) -> bytes:
        data = bytearray()
        while sys.stdin and (part := sys.stdin.buffer.read(min(1 << 20, limit - len(data)))):
            data += part
        return bytes(data)

    def write_output(self, data: bytes) -> None:
        _write(sys.stdout, data)

    def write_error(self, data: bytes) -> None:
        _write(sys.stderr, data)


def working_folder() -> str:
    """If it was deleted under the shell, a path that does not exist either."""
    try:
        return os.getcwd()
    except OSError:
        former = os.environ.get("PWD", "")
        gone = os.path.isabs(former) and not os.path.exists(former)
        return former if gone else os.path.join(os.devnull, "deleted")


def _write(stream: TextIO | None, data: bytes) -> None:
    """Past the buffer, so that what cannot be written does not fail again as Python exits."""
    rest = memoryview(data)
    while stream and rest:
        rest = rest[getattr(stream.buffer, "raw", stream.buffer).write(rest) or 0 :]


class Captured(Console):
    """Given input and kept output, for a program that runs a command."""

    interactive_output = interactive_errors = False

    def __init__(self, environment: dict[str, str], cwd: str, given: bytes = b"") -> None:
        self.environment, self.cwd, self._given = environment, cwd, given
        self.output = bytearray()
        self.error: tuple[str, str] | None = None  # its kind and message

    def read_input(self, limit: int) -> bytes:
        return self._given[:limit]

    def write_output(self, data: bytes) -> None:
        self.output += data

    def write_error(self, data: bytes) -> None:
        pass  # only progress comes this way

    def report_error(self, kind: str, message: str) -> None:
        self.error = kind, message
