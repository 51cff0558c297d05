"""How code below the command line tells its caller something, without printing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Listener:
    """Receives the notices and progress of one call. This default one logs notices."""

    def notice(self, message: str) -> None:
        logging.getLogger("omni_recall").warning(message)

    def remark(self, message: str) -> None:
        """A notice that all went as it should, so it needs nobody's attention later."""
        self.notice(message)

    def progress(self, task: str, done: int, total: int) -> None:
        pass

    def checkpoint(self) -> None:
        """Raises KeyboardInterrupt if the caller has cancelled."""

    def give_way(self) -> None:
        """Waits while more urgent work is done. Unlike the others, any thread may call it."""


_LOGGING = Listener()
_listener: ContextVar[Listener] = ContextVar("listener", default=_LOGGING)


def current_listener() -> Listener:
    return _listener.get()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def notice(message: str) -> None:
    _listener.get().notice(message)


def remark(message: str) -> None:
    _listener.get().remark(message)


def progress(task: str, done: int, total: int) -> None:
    checkpoint()
    _listener.get().progress(task, done, total)


def checkpoint() -> None:
    """Marks a place where long work may stop if its caller has cancelled."""
    _listener.get().checkpoint()
