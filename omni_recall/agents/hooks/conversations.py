"""What hooks keep between the runs of one conversation: ids, flags and a scope, never text."""

import json
import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path

from omni_recall.capture.bookmarks import scope_file
from omni_recall.capture.privacy.screening import Discretion
from omni_recall.files import private_folder, write_atomically
from omni_recall.records import digest

_KEPT_SECONDS = 30 * 86_400
_EMPTIED = "-"  # among its own ids: where the context was compacted or cleared


class Conversation:
    def __init__(self, data_folder: Path, session: str) -> None:
        self._folder = data_folder / "conversations"
        self._shown = self._folder / f"{digest(session)}.shown" if session else None
        self._discretion = self._shown and self._shown.with_suffix(".discretion")
        self._own = self._shown and self._shown.with_suffix(".own")

    def discretion(self) -> Discretion:
        """As the latest prompt left it."""
        with suppress(FileNotFoundError):
            if self._discretion:
                return Discretion(**json.loads(self._discretion.read_bytes()))
        return Discretion()

    def keep_discretion(self, discretion: Discretion) -> None:
        if self._discretion:
            with suppress(OSError):  # in a read-only home, nothing is captured either
                self._make_folder()
                write_atomically(self._discretion, json.dumps(asdict(discretion)))

    def shown(self) -> set[str]:
        return set(_words(self._shown))

    def add_shown(self, ids: Iterable[str]) -> None:
        self._append(self._shown, ids)

    def reset_shown(self, ids: Iterable[str] = ()) -> None:
        if self._shown:
            with suppress(OSError):
                self._shown.unlink()
        self.add_shown(ids)

    def own(self) -> list[str]:
        """The ids of what was captured from it, in order."""
        return [word for word in _words(self._own) if word != _EMPTIED]

    def still_in_context(self) -> set[str]:
        """Those of its own that the agent can still read, and so need not be shown."""
        return set(takewhile(_EMPTIED.__ne__, reversed(_words(self._own))))

    def add_own(self, ids: Sequence[str]) -> None:
        known = set(self.own()) if ids else set()
        self._append(self._own, [id for id in ids if id not in known])

    def empty_context(self) -> None:
        self.reset_shown()
        self._append(self._own, [_EMPTIED])

    def capturing(self, transcript: Path, patience: float = -1) -> AbstractContextManager[object]:
        """Hooks take turns at a transcript, since each goes on from where the last stopped.
        After `patience` seconds of waiting it raises TimeoutError."""
        from filelock import FileLock

        self._make_folder()
        return FileLock(self._folder / f"{digest(str(transcript))}.lock", patience, mode=0o600)

    def scope_of(self, transcript: Path, current: str) -> str:
        """The scope of its first capture. Else a `cd` would copy it into another project."""
        path = scope_file(self._folder.parent, transcript)
        if path.exists():
            path.touch()
        else:
            self._make_folder()
            write_atomically(path, current)
        return path.read_text("utf-8")

    def prune_others(self) -> None:
        oldest = time.time() - _KEPT_SECONDS
        for path in self._folder.glob("*"):
            with suppress(OSError):  # another session is pruning too, or it is read-only
                if path.stat().st_mtime < oldest:
                    path.unlink()

    def _make_folder(self) -> None:
        private_folder(self._folder.parent)
        private_folder(self._folder)

    def _append(self, path: Path | None, words: Iterable[str]) -> None:
        if path and (lines := "".join(f"{word}\n" for word in words)):
            with suppress(OSError):  # in a read-only home, better shown twice than never
                self._make_folder()
                with path.open("a", encoding="ascii") as file:
                    file.write(lines)


def _words(path: Path | None) -> list[str]:
    with suppress(FileNotFoundError):
        if path:
            return path.read_text("ascii", "replace").split()
    return []
