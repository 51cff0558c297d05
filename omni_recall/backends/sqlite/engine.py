"""The SQLite engine: connections, transactions and reads."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from omni_recall.backends.candidates import Candidates, Probe
from omni_recall.backends.engine import Changes, Facts, Filter, Read, Use
from omni_recall.backends.migrations import Migration, Transaction, migrate
from omni_recall.backends.pool import Pool
from omni_recall.backends.rows import SEQ_COLUMN, parse_time, selected_columns, to_record
from omni_recall.backends.sqlite.mirror import VectorMirror
from omni_recall.backends.sqlite.schema import FORMAT, SqliteStatement
from omni_recall.backends.sqlite.search import Search
from omni_recall.backends.sqlite.writes import Writer, add_uses
from omni_recall.errors import StorageError
from omni_recall.feedback import notice
from omni_recall.files import private_folder
from omni_recall.records import SEARCHABLE_STORES, Record, Store
from omni_recall.vectors import Vectors

BUSY_SECONDS = 120
_creating = threading.Lock()
_SETTINGS = ("synchronous=full", "secure_delete=on", "temp_store=memory", "cache_size=-8000")
_FIXES = {
    "SQLITE_FULL": "Free some disk space",
    "SQLITE_IOERR": "Check the disk and its free space",
    "SQLITE_READONLY": "Make the file and its folder writable",
    "SQLITE_CANTOPEN": "Make the file and its folder writable",
    "SQLITE_BUSY": "Another program holds it; close that and try again",
}


def _in_any_store(condition: str, index: str) -> str:
    return " or ".join(
        f"exists (select 1 from {store} t indexed by {store}_{index} where {condition})"
        for store in SEARCHABLE_STORES
    )


_FACTS = f"""select
  (select value from omni_meta where key = 'space'),
  (select value from omni_meta where key = 'key'),
  (select min(unlock_at) from memories where unlock_at is not null and state = 'sealed'),
  {_in_any_store("terms is null", "unindexed")},
  {_in_any_store(SqliteStatement.unembedded, "unembedded")}"""


class SqliteEngine:
    """With no path, the database is in memory and lasts until `close`."""

    remote = False

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._pool = Pool(self._connect, size=16 if path else 1)
        self._mirrors = {store: VectorMirror(store) for store in SEARCHABLE_STORES}
        self._file: int | None = None

    @property
    def location(self) -> str:
        return str(self._path or "this process's memory")

    @property
    def format(self) -> int:
        return FORMAT.version

    def facts(self) -> Facts:
        self._follow_replaced_file()
        with self.transaction() as db:
            space, key, unlock, unindexed, unembedded = db.execute(_FACTS).fetchone()
        return Facts(space, key, parse_time(unlock), bool(unindexed), bool(unembedded))

    def meta(self, key: str) -> str | None:
        with self.transaction() as db:
            row = db.execute("select value from omni_meta where key = ?", (key,)).fetchone()
        return str(row[0]) if row else None

    def read(self, *reads: Read) -> list[list[Record]]:
        with self.transaction() as db:
            return [self._records(db, read) for read in reads]

    def versions(self, store: Store) -> dict[str, int]:
        with self.transaction() as db:
            return dict(db.execute(f"select uid, version from {store}"))

    def tombstones(self, keys: Sequence[str]) -> set[str]:
        sql = SqliteStatement()
        with self.transaction() as db:
            return {key for (key,) in db.execute(sql.tombstones(keys), sql.parameters)}

    def candidates(self, searches: Sequence[tuple[Filter, Probe]]) -> list[Candidates]:
        with self.transaction() as db:
            return [Search(db, self._mirrors[w.store], w, p).candidates() for w, p in searches]

    def commit(self, changes: Changes) -> None:
        with self.transaction(write=True) as db:
            Writer(db).apply(changes)
        if changes.scrub:
            with self._connection() as db:
                _clear_log(db)

    def record_uses(self, uses: Mapping[str, Use]) -> None:
        with self._connection() as db:
            # Counts can wait for another try; a read that is about to exit cannot.
            db.execute("pragma busy_timeout = 50")
            try:
                with self.transaction(write=True):
                    add_uses(db, uses)
            finally:
                db.execute(f"pragma busy_timeout = {BUSY_SECONDS * 1000}")

    @contextmanager
    def upgrading(self) -> Iterator[None]:
        with self.transaction(write=True):
            yield

    def snapshot(self) -> AbstractContextManager[object]:
        return self.transaction()

    def optimize(self) -> None:
        with self._connection() as db:
            db.execute("pragma wal_checkpoint(passive)")

    def size_in_bytes(self) -> int:
        with self.transaction() as db:
            query = "select page_count * page_size from pragma_page_count, pragma_page_size"
            return int(db.execute(query).fetchone()[0]) if self._path else 0

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Joins the transaction that this thread is in, or starts one."""
        with self._connection() as db:
            if db.in_transaction:
                yield db
                return
            # The version is read in every transaction: another release may have changed it.
            while True:
                db.execute("begin immediate" if write else "begin")
                with db:
                    if self._is_current(db):
                        yield db
                        return
                db.execute("begin immediate")
                with db:
                    self._upgrade(db)

    def migrate(self, pending: Sequence[Migration]) -> set[str]:
        with self.transaction(write=True) as db:
            return migrate(Transaction(partial(_execute, db), self.read, SqliteStatement), pending)

    def _is_current(self, db: sqlite3.Connection) -> bool:
        return not self._pending(db)

    def _pending(self, db: sqlite3.Connection) -> Sequence[Migration]:
        return FORMAT.pending(_stored_version(db), self.location)

    def _upgrade(self, db: sqlite3.Connection) -> None:
        """Under the write lock, so whoever comes second finds nothing pending."""
        self.migrate(self._pending(db))
        db.execute(f"pragma user_version = {FORMAT.version}")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._pool.borrow() as db:
                yield db
        except sqlite3.Error as error:
            kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            fix = _FIXES.get(kind, "Check that it is an omni-recall database, or restore a backup")
            raise StorageError(f"Cannot use {self.location}: {error}. {fix}.") from None

    def _records(self, db: sqlite3.Connection, read: Read) -> list[Record]:
        sql, store, narrowed = SqliteStatement(), read.where.store, "true"
        if read.near:
            seeds = Search(db, self._mirrors[store], read.where, read.near).seeds()
            narrowed = sql.among("t.seq", seeds)
        rows = db.execute(
            sql.rows(read, selected_columns(text=read.text), narrowed), sql.parameters
        )
        if not read.vectors or store.encrypted:
            return [to_record(row) for row in rows]
        return [to_record(row, self._vectors(db, store, row[SEQ_COLUMN])) for row in rows]

    @staticmethod
    def _vectors(db: sqlite3.Connection, store: Store, seq: int) -> Vectors | None:
        query = f"select vector from {store}_vectors where seq = ? order by id"
        blobs = [blob for (blob,) in db.execute(query, (seq,))]
        return np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1) if blobs else None

    def _follow_replaced_file(self) -> None:
        """Open connections would go on writing to a file that was deleted or restored over."""
        if self._path and self._file is not None:
            try:
                current = os.stat(self._path).st_ino
            except OSError:
                current = None
            if current != self._file:
                self._pool.close()
                self._mirrors = {store: VectorMirror(store) for store in SEARCHABLE_STORES}

    def _connect(self) -> sqlite3.Connection:
        if self._path:
            try:
                # Created here to be owner-only. Closing a descriptor drops this process's locks
                # on the file, so no other thread may connect meanwhile.
                with _creating:
                    if not self._path.exists():
                        private_folder(self._path.parent)
                        self._path.touch(0o600)
                self._file = self._path.stat().st_ino
            except OSError as error:
                raise StorageError(
                    f"Cannot create {self._path}: {error.strerror}. "
                    "Make its folder writable, or set MEMO_DIR to another."
                ) from None
        db = sqlite3.connect(
            self._path or ":memory:", BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            self._prepare(db)
        except BaseException:
            db.close()
            raise
        return db

    def _prepare(self, db: sqlite3.Connection) -> None:
        for setting in _SETTINGS:
            db.execute(f"pragma {setting}")
        if not _stored_version(db):
            _switch_to_wal(db)


def _stored_version(db: sqlite3.Connection) -> int:
    return int(db.execute("pragma user_version").fetchone()[0])


def _execute(db: sqlite3.Connection, script: str, parameters: dict[str, Any] | None) -> None:
    """Not `executescript`, which commits first."""
    statement = ""
    for part in script.split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):  # not a semicolon in a trigger or a comment
            db.execute(statement, parameters or {})
            statement = ""
    db.execute(statement, parameters or {})


def _clear_log(db: sqlite3.Connection) -> None:
    if db.in_transaction:
        return
    blocked, _, _ = db.execute("pragma wal_checkpoint(truncate)").fetchone()
    if blocked:
        notice("Another program is reading the database; its log clears when that ends.")


def _switch_to_wal(db: sqlite3.Connection) -> None:
    """Of simultaneous first starts, all but one are refused at once, whatever the timeout."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("pragma journal_mode=wal")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
