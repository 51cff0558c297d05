"""The folder of backups that omni-recall keeps, and the files in it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

from omni_recall.backends.sqlite.engine import SqliteEngine
from omni_recall.errors import DamagedStoreError, StorageError
from omni_recall.files import private_folder, storage_error
from omni_recall.storage.workspace import Workspace

SQLITE_HEADER = b"SQLite format 3\0"
SIDE_FILES = ("-wal", "-shm", "-journal")
DAMAGED = "damaged"  # starts the name of a store that was set aside as it was
_DRAFT = ".omni-draft-"
_LOCK = ".lock"
_WAIT_SECONDS = 600


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps a purge from passing a backup that is still being written."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(private_folder(folder) / _LOCK, _WAIT_SECONDS, mode=0o600):
            for leftover in folder.glob(f"{_DRAFT}*"):  # of a process that was killed
                leftover.unlink()
            yield
    except Timeout:
        raise StorageError(f"Another omni-recall is using {folder}. Let it finish.") from None
    except OSError as error:
        raise storage_error(
            error,
            f"Cannot write {error.filename or folder}: {error.strerror}. "
            "Check that it is writable, and that the disk has room.",
        ) from None


@contextmanager
def draft(folder: Path) -> Iterator[Path]:
    """An empty owner-only file, which is deleted unless the block renames it."""
    descriptor, name = tempfile.mkstemp(dir=folder, prefix=_DRAFT)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        for suffix in ("", *SIDE_FILES):
            Path(name + suffix).unlink(missing_ok=True)


def dated_name(folder: Path, label: str, now: datetime) -> Path:
    stem = f"{label}-{now:%Y-%m-%d-%H%M%S}"
    paths = (folder / (f"{stem}-{n}.db" if n > 1 else f"{stem}.db") for n in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def files_in(folder: Path) -> list[Path]:
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(path for path in files if not path.name.endswith((_LOCK, *SIDE_FILES)))


@contextmanager
def opened(workspace: Workspace, path: Path) -> Iterator[Workspace | None]:
    """None for a file that is not a store. Raises DamagedStoreError for one that was."""
    if path.name.startswith(DAMAGED):
        raise DamagedStoreError(f"{path} is damaged.")
    with path.open("rb") as file:
        is_database = file.read(len(SQLITE_HEADER)) == SQLITE_HEADER
    with closing(SqliteEngine(path)) as engine:
        yield workspace.on(engine) if is_database and engine.stored_format() else None
