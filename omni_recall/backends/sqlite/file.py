"""Connections to a SQLite file that people copy, replace, unmount and write-protect.

The log is emptied into the file after every write, so the file alone is the whole store. SQLite
does not notice that an open file was replaced, so connections close when it changes under them,
and after a second without use. See docs/RELIABILITY.md.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from omni_recall.backends.pool import Pool
from omni_recall.backends.sqlite.diagnosis import explained, primary_code
from omni_recall.errors import ConflictError, MissingStoreError, ReadOnlyError, StorageError
from omni_recall.files import is_writable, private_folder

BUSY_SECONDS = 120
REST_SECONDS = 0.75
_CHECKPOINT_SECONDS = 0.025  # how long a write waits for readers, before leaving it for later
_SETTINGS = ("secure_delete=on", "temp_store=memory", "cache_size=-8000")
_creating = threading.Lock()


class _Connection(sqlite3.Connection):
    # Set on one that reads without SQLite's locks, which need a writable folder.
    unlocked_at: object = None


class DatabaseFile:
    """With no path, the database is in memory. One that is not `durable` can be made again, so
    its writes wait for no disk."""

    def __init__(self, path: Path | None, in_use_marker: Path | None, durable: bool) -> None:
        self.location = str(path or "this process's memory")
        self._path, self._in_use_marker, self._durable = path, in_use_marker, durable
        self._pool = Pool(self._connect, 16, keep=self._keep) if path else Pool(self._connect, 1)
        self._known: object = None  # the file's signature when this process last looked
        self.read_only = False
        self._checkpoint_due = False

    @property
    def is_empty(self) -> bool:
        """True of a missing file too, and of one that `cp` has only begun to write."""
        return self._path is not None and not _size(self._path)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        if self._path and self._pool.held is None and (found := self._signature()) != self._known:
            self._pool.close()
            self._known = found
        unlocked_at = None
        try:
            with self._pool.borrow() as db:
                unlocked_at = db.unlocked_at
                yield db
        except sqlite3.Error as error:
            if not unlocked_at or self._signature() == unlocked_at:
                raise explained(error, self.location) from None
        else:
            if not unlocked_at or self._signature() == unlocked_at:
                return
        raise ConflictError(f"{self.location} changed while it was being read.")

    def require_writable(self) -> None:
        if protected := self._protected():
            raise ReadOnlyError(
                f"Cannot write {self.location}: {protected} is read-only. Make it writable."
            )

    def checkpoint(self, db: sqlite3.Connection, seconds: float = _CHECKPOINT_SECONDS) -> bool:
        """Empties the log into the file. Returns False if readers have put that off."""
        if not self._path:
            return True
        self._checkpoint_due = False
        # The write is safe in the log, so it has not failed if the disk is too full for this.
        with suppress(sqlite3.Error, OSError), waiting(db, seconds):
            if db.execute("pragma wal_checkpoint(truncate)").fetchone()[0]:
                self._checkpoint_due = True
                return False
            # Clocks are coarse. Set back, the time shows a replacement within the same tick.
            status = os.stat(self._path)
            os.utime(self._path, ns=(status.st_atime_ns, status.st_mtime_ns - 1))
            os.utime(side_file(self._path, "-wal"))
            self._known = self._signature()
        return True

    def close(self) -> None:
        if self._checkpoint_due:
            with suppress(StorageError), self.connection() as db:
                self.checkpoint(db, REST_SECONDS)
        self._pool.close()

    def _keep(self, db: _Connection, idle_seconds: float) -> bool:
        if self._checkpoint_due and not self.is_empty and not self.checkpoint(db):
            return True
        return idle_seconds < REST_SECONDS

    def _signature(self) -> object:
        if self._path and self.read_only:
            # Without the log's change time, which merely opening it as root moves.
            log = _signature(side_file(self._path, "-wal"))
            return _signature(self._path), log and log[:-1], self._protected()
        return self._path and _signature(self._path)

    def _protected(self) -> Path | None:
        """Whichever of the file, its folder and its side files cannot be written."""
        if not self._path:
            return None
        log, shared = side_file(self._path, "-wal"), side_file(self._path, "-shm")
        needed = (self._path, log.parent, log, shared)
        return next((path for path in needed if not is_writable(path)), None)

    def _connect(self) -> _Connection:
        if not (path := self._path):
            return _open(":memory:")
        self._create(path)
        self.read_only = self._protected() is not None
        if self.read_only:
            self._known = self._signature()
            return _open_read_only(path, self._known)
        _outwait_stale_log(path)
        db = _open(_uri(path, "mode=rw"))
        try:
            db.execute(f"pragma synchronous={'full' if self._durable else 'normal'}")
            _switch_to_wal(db)
        except BaseException:
            db.close()
            raise
        # A process that was killed may have left its last write in the log.
        if self._durable and _size(side_file(path, "-wal")):
            self._checkpoint_due = True
        if (marker := self._in_use_marker) and not os.path.exists(marker):
            with suppress(OSError):
                private_folder(marker.parent)
                marker.touch(0o600)
        return db

    def _create(self, path: Path) -> None:
        if (marker := self._in_use_marker) and os.path.exists(marker) and self.is_empty:
            raise MissingStoreError(
                f"{path} held your memories, and is now missing or empty. Mount its drive, put it "
                f"back, or correct the path in [memory.sqlite]. To start afresh, delete {marker}."
            )
        try:
            # Created here to be owner-only. Closing a descriptor drops this process's locks on
            # the file, so no other thread may connect meanwhile.
            with _creating:
                if not path.exists():
                    private_folder(path.parent)
                    path.touch(0o600)
        except OSError as error:
            raise StorageError(
                f"Cannot create {path}: {error.strerror}. "
                "Make its folder writable, or set MEMO_DIR to another."
            ) from None


def side_file(path: Path, suffix: str) -> Path:
    """SQLite keeps its log beside the file itself, and not beside a link to it."""
    return Path(f"{os.path.realpath(path) if os.path.islink(path) else path}{suffix}")


@contextmanager
def waiting(db: sqlite3.Connection, seconds: float) -> Iterator[None]:
    """Bounds how long the statements in the block wait for a lock."""
    db.execute(f"pragma busy_timeout = {int(seconds * 1000)}")
    try:
        yield
    finally:
        db.execute(f"pragma busy_timeout = {BUSY_SECONDS * 1000}")


def _open(uri: str, *first: str) -> _Connection:
    db = sqlite3.connect(
        uri,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=_Connection,
        uri=True,
    )
    try:
        for setting in (*first, *_SETTINGS):
            db.execute(f"pragma {setting}")
    except BaseException:
        db.close()
        raise
    return db


def _open_read_only(path: Path, signature: object) -> _Connection:
    """Makes no side file: one that a reader made would keep the owner from writing."""
    log = side_file(path, "-wal")
    if os.path.exists(log) and os.path.exists(side_file(path, "-shm")):
        with suppress(sqlite3.OperationalError):
            return _open(_uri(path, "mode=ro"), "user_version")
    if _size(log):
        # In this mode SQLite indexes the log in its own memory.
        db = _open(_uri(path, "mode=ro&vfs=unix-none"), "locking_mode=exclusive")
    else:
        db = _open(_uri(path, "immutable=1"))
    db.unlocked_at = signature
    return db


def _outwait_stale_log(path: Path) -> None:
    """A file that changed after its log was emptied has been replaced. The log's index then gives
    the old file's size, until every process has let go and the last one has deleted it."""
    log, deadline = side_file(path, "-wal"), time.monotonic() + 3 * REST_SECONDS
    with suppress(OSError):
        while not (status := log.stat()).st_size and status.st_mtime_ns < path.stat().st_ctime_ns:
            if time.monotonic() > deadline:
                os.utime(log)  # another program holds it, and may for hours
                return
            with suppress(sqlite3.Error), closing(_open(_uri(path, "mode=rw"))) as db:
                db.execute("pragma user_version")
            if log.exists():
                time.sleep(0.02)


def _switch_to_wal(db: sqlite3.Connection) -> None:
    """Of simultaneous first starts, all but one are refused at once, whatever the timeout."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("pragma journal_mode=wal")
            return
        except sqlite3.OperationalError as error:
            if primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _uri(path: Path, options: str) -> str:
    return f"{path.absolute().as_uri()}?{options}"


def _size(path: Path) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def _signature(path: Path) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
