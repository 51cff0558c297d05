"""Hands a request to the resident process. Imports only what is built in, to start fast."""

import _socket
import marshal

from omni_recall.resident import address, wire
from omni_recall.resident.console import Console

_ALWAYS_HERE = ("mcp", "stop", "setup", "doctor", "help", "--help", "-h", "--version")
_ATTEMPTS = 3  # caps restarts, should the process die as it starts
_ACCEPT_SECONDS = 20


def call(request: wire.Request, console: Console) -> int | None:
    """The exit status, or None if it was not run and the caller should run it."""
    environment = console.environment
    if not request or request[0] in _ALWAYS_HERE or not address.enabled(environment):
        return None
    if not (folder := address.socket_folder()):
        return None
    path = f"{folder}/{address.socket_name(environment, console.cwd)}"
    for _ in range(_ATTEMPTS):
        # A process inherits its starter's limits, so a limited caller starts one of its own.
        connection = wire.connect(path) or wire.connect(own := path + address.limits_suffix())
        if connection is None:
            from omni_recall.resident.launch import launch

            connection = launch(own, console)
        if connection is None:
            return None
        try:
            reply = offer(connection, request, console)
            if reply == wire.ACCEPTED:
                return relay(connection, console)
            if reply == wire.DECLINED:
                return None
        finally:
            connection.close()
    return None


def offer(connection: _socket.socket, request: wire.Request, console: Console) -> bytes | None:
    """The server starts nothing before it has accepted, so until then it is safe to try again."""
    interactive = (console.interactive_output, console.interactive_errors)
    files = address.named_files(request, console.cwd)
    try:
        connection.settimeout(_ACCEPT_SECONDS)
        wire.send_values(
            connection, wire.REQUEST, request, console.environment, console.cwd, interactive, files
        )
        return wire.receive(connection)[0]
    except TimeoutError:
        return wire.DECLINED
    except OSError:
        return None


def relay(connection: _socket.socket, console: Console) -> int:
    connection.settimeout(None)
    while True:
        try:
            console.wait_for(connection)
            kind, body = wire.receive(connection)
            if kind == wire.WANT_INPUT:
                wire.send(connection, wire.INPUT, console.read_input(int(body)))
        except ConnectionError:
            console.report_error(
                "StorageError",
                "The resident process ended during this call, so a write may or may not have been "
                "stored. Run the command again.",
            )
            return 1
        if kind == wire.STDOUT:
            console.write_output(body)
        elif kind == wire.STDERR:
            console.write_error(body)
        elif kind == wire.NOTICE:
            console.report_notice(*marshal.loads(body))
        elif kind == wire.ERROR:
            console.report_error(*marshal.loads(body))
        elif kind == wire.EXIT:
            return body[0]
