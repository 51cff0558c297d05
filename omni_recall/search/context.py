"""Which candidates are each other's context: turns of a conversation, chunks of a document."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from omni_recall.backends.candidates import Candidate
from omni_recall.text.traits import Trait

Column = NDArray[np.float64]

OFFSETS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])
_PAUSE = 12 * 3600  # seconds of silence that end a session


class Threads:
    def __init__(self, rows: Sequence[Candidate]) -> None:
        self.speakers = _speakers(rows)
        numbers: dict[str | None, float] = {name: n for n, name in enumerate(self.speakers, 1)}
        self.voices: Column = np.array([numbers.get(row.speaker, 0) for row in rows], float)
        self.turns = self.voices > 0
        # A session is a document, or a stretch of conversation. A note is a session of its own.
        threaded = sorted(
            (row.thread, row.position, place)
            for place, row in enumerate(rows)
            if row.thread and row.position is not None
            if row.speaker is None or row.speaker in numbers
        )
        keys = np.arange(len(rows)) << 32
        opener, previous = 0, None
        for thread, position, place in threaded:
            row = rows[place]
            if (
                previous is None
                or previous.thread != thread
                or (row.speaker and abs(row.time - previous.time) > _PAUSE)
            ):
                opener = place
            keys[place], previous = (opener << 32) + position, row
        self.sessions = keys >> 32
        order = np.argsort(keys, kind="stable")
        wanted = keys[:, None] + OFFSETS
        found = order[np.searchsorted(keys[order], wanted).clip(max=len(rows) - 1)]
        # For each row, the place of its neighbour at each offset, or -1.
        self.neighbours = np.where(keys[found] == wanted, found, -1)

    def around(self, values: Column) -> Column:
        """The neighbours' values, or 0, along a new second axis that follows OFFSETS."""
        padded = np.concatenate([values, np.zeros((1, *values.shape[1:]))])
        return np.asarray(padded[self.neighbours])

    def session_best(self, values: Column) -> Column:
        best = values.copy()
        np.maximum.at(best, self.sessions, values)
        return np.asarray(best[self.sessions])


def _speakers(rows: Sequence[Candidate]) -> list[str]:
    """People take turns and ask each other things. Headings that open notes ("Redis: …") do not."""
    turns = Counter(row.speaker for row in rows if row.speaker)
    speakers = {name for name, count in turns.items() if count > 1 or len(turns) == 2}
    asking = any(row.speaker in speakers and row.traits & Trait.ASKS for row in rows)
    return sorted(speakers) if asking and len(turns) > 1 else []
