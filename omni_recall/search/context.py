"""Which candidates are each other's context: turns of a conversation, or chunks of a document."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from omni_recall.backends.candidates import Candidate

Column = NDArray[np.float64]
Indexes = NDArray[np.int_]

OFFSETS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])
_PAUSE = 12 * 3600  # seconds of silence that end a session
_POSITION_BITS = 32


class Threads:
    def __init__(self, rows: Sequence[Candidate]) -> None:
        self.speakers = sorted({row.speaker for row in rows if row.speaker})
        numbers: dict[str | None, float] = {name: n for n, name in enumerate(self.speakers, 1)}
        self.speaker_numbers: Column = np.array([numbers.get(r.speaker, 0) for r in rows], float)
        keys = _session_keys(rows)
        self.sessions = keys >> _POSITION_BITS
        self.neighbours = _neighbours(keys)

    def around(self, values: Column) -> Column:
        """The neighbours' values, or 0, along a new second axis that follows OFFSETS."""
        padded = np.concatenate([values, np.zeros((1, *values.shape[1:]))])
        return np.asarray(padded[self.neighbours])

    def session_best(self, values: Column) -> Column:
        best = values.copy()
        np.maximum.at(best, self.sessions, values)
        return np.asarray(best[self.sessions])


def _session_keys(rows: Sequence[Candidate]) -> Indexes:
    """For each row, its session (the index of its first row) and its position, as one integer.

    A session is a document, or a stretch of conversation.
    """
    threaded = sorted(
        (row.thread, row.position, index)
        for index, row in enumerate(rows)
        if row.thread and row.position is not None
    )
    keys = np.arange(len(rows)) << _POSITION_BITS
    session, last_thread, last_time = 0, None, 0.0
    for thread, position, index in threaded:
        row = rows[index]
        after_a_pause = row.speaker and abs(row.time - last_time) > _PAUSE
        if thread != last_thread or after_a_pause:
            session = index
        keys[index] = (session << _POSITION_BITS) + position
        last_thread, last_time = thread, row.time
    return keys


def _neighbours(keys: Indexes) -> Indexes:
    """For each row, the index of its neighbour at each offset, or -1."""
    order = np.argsort(keys, kind="stable")
    wanted = keys[:, None] + OFFSETS
    nearest = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    return np.where(keys[nearest] == wanted, nearest, -1)
