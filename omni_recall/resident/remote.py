"""`Memory` for the MCP server, which loads no model: each method runs in the resident process."""

import atexit
import select
from _socket import socket
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import orjson

from omni_recall import errors, feedback
from omni_recall.records import Origin
from omni_recall.resident import client
from omni_recall.resident.console import Captured

if TYPE_CHECKING:
    from omni_recall.api.connections import Connections
    from omni_recall.api.memory import Memory

_POLL_SECONDS = 0.02


def remote_memory(environment: dict[str, str], cwd: str) -> Memory:
    """Methods take and return plain values. Errors are raised, and notices given, here."""
    return cast("Memory", _Proxy(environment, cwd))


class _Reply(Captured):
    def __init__(self, environment: dict[str, str], cwd: str) -> None:
        super().__init__(environment, cwd)
        self._listener = feedback.current_listener()

    def report_notice(self, message: str) -> None:
        self._listener.notice(message)

    def wait_for(self, connection: socket) -> None:
        while not select.select([connection], [], [], _POLL_SECONDS)[0]:
            self._listener.checkpoint()  # raising closes the connection, which cancels the work

    def cancelled(self) -> bool:
        self._listener.checkpoint()
        return False


class _Proxy:
    def __init__(self, environment: dict[str, str], cwd: str) -> None:
        self._environment, self._cwd = environment, cwd

    def __getattr__(self, method: str) -> Any:
        return partial(self._invoke, method)

    def _invoke(self, method: str, /, *arguments: object, **options: object) -> Any:
        reply = _Reply(self._environment, self._cwd)
        if client.call((method, arguments, options), reply) is None:
            from omni_recall.resident.call import Call

            Call(reply, self._connections, Origin.MCP).invoke(method, arguments, options)
        if reply.error:
            kind, message = reply.error
            raise getattr(errors, kind, errors.RecallError)(message)
        if not reply.output:
            raise errors.RecallError("The resident process was stopped. Try again.")
        return orjson.loads(reply.output)

    @cached_property
    def _connections(self) -> Connections:
        """For when there can be no resident process."""
        from omni_recall.api.connections import Connections

        connections = Connections()
        atexit.register(connections.close)
        return connections
