"""What hooks keep between the runs of one conversation: ids, flags and a scope, never text."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from omni_recall.capture.privacy.screening import Discretion
from omni_recall.files import private_folder, write_atomically
from omni_recall.records import digest

_KEPT_SECONDS = 30 * 86_400


class Conversation:
    def __init__(self, data_folder: Path, session: str) -> None:
        self._folder = data_folder / "conversations"
        self._shown = self._folder / f"{digest(session)}.shown" if session else None
        self._discretion = self._shown and self._shown.with_suffix(".discretion")

    def discretion(self) -> Discretion:
        """As the latest prompt left it."""
        with suppress(FileNotFoundError):
            if self._discretion:
                return Discretion(**json.loads(self._discretion.read_bytes()))
        return Discretion()

    def keep_discretion(self, discretion: Discretion) -> None:
        if self._discretion:
            self._make_folder()
            write_atomically(self._discretion, json.dumps(asdict(discretion)))

    def shown(self) -> set[str]:
        with suppress(FileNotFoundError):
            if self._shown:
                return set(self._shown.read_text("ascii", "replace").split())
        return set()

    def add_shown(self, ids: Iterable[str]) -> None:
        if self._shown and (lines := "".join(f"{each}\n" for each in ids)):
            with suppress(OSError):  # in a read-only home, better shown twice than never
                self._make_folder()
                with self._shown.open("a", encoding="ascii") as file:
                    file.write(lines)

    def reset_shown(self, ids: Iterable[str] = ()) -> None:
        if self._shown:
            with suppress(OSError):
                self._shown.unlink()
        self.add_shown(ids)

    def scope_of(self, transcript: Path, current: str) -> str:
        """The scope of its first capture. Else a `cd` would copy it into another project."""
        path = self._folder / f"{digest(str(transcript))}.scope"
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
