"""How a run gets on with its caller and with other calls: one measure of progress, and last place
in the queue."""

from collections.abc import Iterator, Sequence

from omni_recall import feedback, precedence
from omni_recall.capture.backfill.placing import Outline
from omni_recall.capture.run import CAPTURING

_TASK = "Backfilling turns"
_WITHIN_A_STEP = ("Extracting", "Storing")


class Pacer(feedback.Listener):
    """Stands between the work and the caller's own listener."""

    def __init__(self, outer: feedback.Listener) -> None:
        self._outer = outer
        # In turns, since one file may be a minute's chat and the next an export of years.
        self._done = self._in_file = self._total = 0
        precedence.step_back()

    def through(self, files: Sequence[Outline]) -> Iterator[Outline]:
        self._total = sum(each.turns for each in files)
        for each in files:
            self._in_file = each.turns
            self.checkpoint()
            yield each
            self._done += each.turns
            if each.turns:
                self._outer.progress(_TASK, self._done, self._total)

    def notice(self, message: str) -> None:
        self._outer.notice(message)

    def remark(self, message: str) -> None:
        """Dropped, since it would come again for each file."""

    def progress(self, task: str, done: int, total: int) -> None:
        if task == CAPTURING:
            self._outer.progress(_TASK, self._done + self._in_file * done // total, self._total)
        elif task not in _WITHIN_A_STEP:
            self._outer.progress(task, done, total)

    def checkpoint(self) -> None:
        self.give_way()
        self._outer.checkpoint()

    def give_way(self) -> None:
        precedence.give_way()
