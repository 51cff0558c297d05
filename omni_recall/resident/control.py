"""Asks a home's resident processes how they are, or to end."""

import os
from collections.abc import Iterator
from contextlib import suppress

import orjson

from omni_recall.records import Json
from omni_recall.resident import address, client, wire
from omni_recall.resident.console import Captured, Console

STATUS, STOP = "\0status", "\0stop"  # no shell can pass these as a command
_EXIT_SECONDS = 15


def statuses(console: Console) -> list[Json]:
    return list(_ask(STATUS, console))


def stop(console: Console) -> list[int]:
    """Returns the process ids, once those processes are gone."""
    return [status["pid"] for status in _ask(STOP, console)]


def _ask(question: str, console: Console) -> Iterator[Json]:
    folder = os.name == "posix" and address.socket_folder()
    home = address.home_key(console.environment, console.cwd)
    for name in os.listdir(folder) if folder else ():
        if name.startswith(home) and (connection := wire.connect(f"{folder}/{name}")):
            reply = Captured({}, console.cwd)
            try:
                accepted = client.offer(connection, [question], reply) == wire.ACCEPTED
                if accepted and client.relay(connection, reply) == 0:
                    if question == STOP:
                        connection.settimeout(_EXIT_SECONDS)
                        with suppress(OSError):
                            connection.recv(1)  # returns when the process has exited
                    yield orjson.loads(reply.output)
            finally:
                connection.close()
