"""When each project's hooks were off. Like the transcripts, this stays on one machine."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import orjson

from omni_recall.errors import StorageError
from omni_recall.files import private_folder, storage_error, write_atomically


class Pause(NamedTuple):
    names: list[str]  # every scope of the project, since it may get another
    start: float
    end: float | None

    def covers(self, moment: datetime) -> bool:
        time = moment.timestamp()
        return self.start <= time and (self.end is None or time <= self.end)


class Pauses:
    """Those of one project."""

    def __init__(self, data_folder: Path, names: Collection[str]) -> None:
        self._path, self._names = data_folder / "pauses.json", set(names)

    def all(self) -> list[Pause]:
        return [pause for pause in self._read() if self._is_ours(pause)]

    def is_paused(self) -> bool:
        return any(pause.end is None for pause in self.all())

    def pause(self, now: datetime) -> bool:
        """Returns whether that changed anything, as `resume` does."""
        with self._editing() as pauses:
            if changed := not self.is_paused():
                pauses.append(Pause(sorted(self._names), now.timestamp(), None))
        return changed

    def resume(self, now: datetime) -> bool:
        with self._editing() as pauses:
            changed = self.is_paused()
            for place, pause in enumerate(pauses):
                if pause.end is None and self._is_ours(pause):
                    names = sorted(self._names.union(pause.names))
                    pauses[place] = Pause(names, pause.start, now.timestamp())
        return changed

    def _is_ours(self, pause: Pause) -> bool:
        return not self._names.isdisjoint(pause.names)

    def _read(self) -> list[Pause]:
        try:
            return [Pause(**fields) for fields in orjson.loads(self._path.read_bytes())]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise storage_error(error, f"Cannot read {self._path}: {error.strerror}.") from None
        except ValueError, TypeError:
            raise StorageError(
                f"{self._path} is damaged, so hooks cannot tell what is paused and do nothing. "
                "Mend it, or delete it and run `pause` again where that is wanted."
            ) from None

    @contextmanager
    def _editing(self) -> Iterator[list[Pause]]:
        from filelock import FileLock

        try:
            with FileLock(private_folder(self._path.parent) / "pauses.lock", mode=0o600):
                yield (pauses := self._read())
                fields = [pause._asdict() for pause in pauses]
                write_atomically(self._path, orjson.dumps(fields).decode())
        except OSError as error:
            raise storage_error(error, f"Cannot write {self._path}: {error.strerror}.") from None
