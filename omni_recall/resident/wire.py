"""Messages between client and server: a kind, a length, then that many bytes."""

import marshal
from _socket import AF_UNIX, socket

# What a client asks for: a command line, or a method of `Memory` with its arguments.
Request = list[str] | tuple[str, tuple[object, ...], dict[str, object]]

REQUEST, INPUT = b"q", b"i"  # from the client
ACCEPTED, DECLINED, WANT_INPUT, EXIT = b"a", b"d", b"w", b"x"
STDOUT, STDERR, NOTICE, ERROR = b"o", b"e", b"n", b"f"
LARGEST_MESSAGE = (1 << 30) + (1 << 20)


def connect(path: str) -> socket | None:
    try:
        connection = socket(AF_UNIX)
    except OSError:
        return None
    if connection.connect_ex(path):
        connection.close()
        return None
    return connection


def send_values(connection: socket, kind: bytes, *values: object) -> None:
    send(connection, kind, marshal.dumps(values))  # type: ignore[arg-type]


def send(connection: socket, kind: bytes, body: bytes = b"") -> None:
    connection.sendall(kind + len(body).to_bytes(4) + body)


def receive(connection: socket) -> tuple[bytes, bytes]:
    """Raises ConnectionError if the other side has gone, even in mid-message."""
    header = _exactly(connection, 5)
    if (size := int.from_bytes(header[1:])) > LARGEST_MESSAGE:
        raise ConnectionError("message too large")
    return header[:1], _exactly(connection, size)


def _exactly(connection: socket, size: int) -> bytes:
    parts = []
    while size:
        if not (part := connection.recv(min(size, 1 << 20))):
            raise ConnectionError("connection closed")
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
