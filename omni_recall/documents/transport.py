"""The connections of one download: which addresses they may reach, and for how long."""

import socket
import threading
import time
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import Any, Self

import requests
from requests.adapters import HTTPAdapter

from omni_recall.errors import InputError

_CONNECT_SECONDS = 10.0
_NAT64 = IPv6Network("64:ff9b::/96")


class Transport(HTTPAdapter):
    """Sends single requests. With no Session, nothing reads .netrc or follows a redirect unseen.

    Socket timeouts start again at every byte, so a timer ends the download by shutting its sockets.
    """

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._timer = threading.Timer(seconds, self._shut_sockets)
        self._timer.daemon = True
        self._sockets: list[socket.socket] = []
        self._public_only = False

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._timer.cancel()
        self._timer.join()
        self.close()
        for each in self._sockets:
            each.close()
        # Checked on success too: a shut socket can look like the end of the page.
        if time.monotonic() >= self._deadline and error_type is not KeyboardInterrupt:
            raise InputError(f"it took over {self._seconds:g} seconds. Try again later.")

    def get(self, url: str, headers: dict[str, str]) -> requests.Response:
        request = requests.Request("GET", url, headers).prepare()
        return self.send(request, stream=True, timeout=self._seconds)

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        connect = self._connect

        # The hook that urllib3's own SOCKS support overrides. TLS is set up on top of its socket.
        class Connection(type(pool).ConnectionCls):  # type: ignore[misc]
            def _new_conn(self) -> socket.socket:
                return connect(self.host, self.port)

        pool.ConnectionCls = Connection
        return pool

    def _connect(self, host: str, port: int) -> socket.socket:
        """Connects to the very addresses it checked, so a second DNS answer cannot differ."""
        addresses = _look_up(host, port)
        redirected = bool(self._sockets)
        for address in map(_unwrapped, addresses):
            if (self._public_only and not _is_public(address)) or (
                redirected and address.is_link_local
            ):
                raise InputError("it redirects to a private address. If you trust that, name it.")
        failure: OSError = TimeoutError()
        for candidate in addresses:
            if (left := self._deadline - time.monotonic()) <= 0:
                break
            try:
                connected = socket.create_connection((candidate, port), min(left, _CONNECT_SECONDS))
            except OSError as error:
                failure = error
                continue
            self._public_only = _is_public(_unwrapped(candidate))
            self._sockets.append(connected.dup())  # TLS takes over the original
            if time.monotonic() >= self._deadline:  # the timer fired before this one was listed
                self._shut_sockets()
            return connected
        raise failure

    def _shut_sockets(self) -> None:
        for each in self._sockets:
            with suppress(OSError):  # already closed by the server
                each.shutdown(socket.SHUT_RDWR)


def _look_up(host: str, port: int) -> list[str]:
    try:
        return [str(each[4][0]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    except socket.gaierror, UnicodeError:
        raise InputError("the host was not found. Check the address and the network.") from None


def _unwrapped(text: str) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    address = ip_address(text)
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    return address.is_global and not (address.is_multicast or address.is_reserved)
