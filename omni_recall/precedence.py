"""Lets long work stand aside while the same process answers other calls.

Threads share the cores and Python's lock on equal terms, so a hook beside a `backfill` would take
several times as long.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# A call goes first only so long: it may be long work too, or want a lock that the other holds.
HEAD_START_SECONDS = 2.0

_deadlines: dict[int, float] = {}  # by thread
_ended = threading.Condition()


@contextmanager
def going_first() -> Iterator[None]:
    with _ended:
        _deadlines[threading.get_ident()] = time.monotonic() + HEAD_START_SECONDS
    try:
        yield
    finally:
        step_back()


def step_back() -> None:
    """Gives up the head start of this thread's call."""
    with _ended:
        _deadlines.pop(threading.get_ident(), None)
        _ended.notify_all()


def give_way() -> None:
    """Waits for the calls that are going first. Later ones cannot prolong the wait for ever."""
    latest = time.monotonic() + HEAD_START_SECONDS
    with _ended:
        while (left := min(max(_deadlines.values(), default=0), latest) - time.monotonic()) > 0:
            _ended.wait(left)
