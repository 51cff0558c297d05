"""The SQLite engine: transactions and reads."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from omni_recall.backends.candidates import Candidates, Probe
from omni_recall.backends.engine import Changes, Contents, Facts, Filter, Read, Tally, Use
from omni_recall.backends.migrations import (
    FIRST_WITH_TOMBSTONES,
    Migration,
    StoredRows,
    Transaction,
    migrate,
    rewritten,
)
from omni_recall.backends.rows import SEQ_COLUMN, parse_time, selected_columns, to_record, to_tally
from omni_recall.backends.salts import SALTS, Salts
from omni_recall.backends.sqlite.file import BUSY_SECONDS, DatabaseFile, waiting
from omni_recall.backends.sqlite.lineage import Lineage, record_commit
from omni_recall.backends.sqlite.mirror import VectorMirror
from omni_recall.backends.sqlite.schema import FORMAT, SqliteStatement
from omni_recall.backends.sqlite.search import Search, find_candidates
from omni_recall.backends.sqlite.writes import Writer, add_uses, clear
from omni_recall.errors import ConflictError, DamagedStoreError
from omni_recall.feedback import notice
from omni_recall.records import SEARCHABLE_STORES, Record, Store
from omni_recall.vectors import Vectors


def _in_any_store(condition: str, index: str) -> str:
    return " or ".join(
        f"exists (select 1 from {store} t indexed by {store}_{index} where {condition})"
        for store in SEARCHABLE_STORES
    )


_FACTS = f"""select
  (select value from omni_meta where key = 'space'),
  (select value from omni_meta where key = 'key'),
  (select min(unlock_at) from memories where unlock_at is not null and state = 'sealed'),
  {_in_any_store("terms is null", "unindexed")}
    or exists (select 1 from omni_meta where key glob 'recount *'),
  {_in_any_store(SqliteStatement.subset("unembedded"), "unembedded")},
  {SqliteStatement().any_row(Filter(Store.MEMORIES, None, only="unembedded captured"))}"""


class SqliteEngine:
    """With no path, the database is in memory and lasts until `close`."""

    remote = False
    _durable = True

    def __init__(self, path: Path | None, in_use_marker: Path | None = None) -> None:
        self._path = path
        self._file = DatabaseFile(path, in_use_marker, self._durable)
        self._lineage = Lineage()
        self._drop_caches()

    @property
    def location(self) -> str:
        return self._file.location

    @property
    def single_file(self) -> Path | None:
        return self._path

    @property
    def format(self) -> int:
        return FORMAT.version

    def facts(self) -> Facts:
        with self.transaction() as db:
            space, key, unlock, *waiting = db.execute(_FACTS).fetchone()
        return Facts(space, key, parse_time(unlock), *map(bool, waiting))

    def meta(self, key: str) -> str | None:
        with self.transaction() as db:
            row = db.execute("select value from omni_meta where key = ?", (key,)).fetchone()
        return str(row[0]) if row else None

    def read(self, *reads: Read) -> list[list[Record]]:
        with self.transaction() as db:
            return [self._records(db, read) for read in reads]

    def survey(self, documents: Read, *reads: Read) -> tuple[list[str], list[list[Record]]]:
        sql = SqliteStatement()
        with self.transaction() as db:
            names = [name for (name,) in db.execute(sql.document_names(documents), sql.parameters)]
            return names, [self._records(db, read) for read in reads]

    def versions(self, store: Store) -> dict[str, int]:
        with self.transaction() as db:
            return dict(db.execute(f"select uid, version from {store}"))

    def tallies(self, where: Filter, sizes: bool = False) -> list[Tally]:
        sql = SqliteStatement()
        with self.transaction() as db:
            rows = db.execute(sql.tallies(where, sizes), sql.parameters)
            return [to_tally(orjson.loads(row)) for (row,) in rows]

    def tombstones(self, keys: Sequence[str]) -> set[str]:
        with self.transaction():
            by_hash = self.salts().hashes(keys)
            return {by_hash[found] for found in self.recorded_hashes(list(by_hash))}

    def recorded_hashes(self, hashes: Sequence[str]) -> set[str]:
        sql = SqliteStatement()
        with self.transaction() as db:
            return {found for (found,) in db.execute(sql.tombstones(hashes), sql.parameters)}

    def salts(self) -> Salts:
        return Salts(self.meta(SALTS) or "")

    def candidates(self, searches: Sequence[tuple[Filter, Probe]]) -> list[Candidates]:
        with self.transaction() as db:
            return find_candidates(db, self._mirrors, searches)

    def commit(self, changes: Changes) -> None:
        generation = self.generation
        with self.transaction(write=True) as db:
            if self.generation is not generation:
                raise ConflictError("The store was replaced meanwhile.")
            Writer(db).apply(self._as_stored(changes))
        if changes.scrub:
            with self._file.connection() as db:
                if not db.in_transaction and not self._file.checkpoint(db, BUSY_SECONDS):
                    notice(
                        "Another program is reading the database; its log clears when that ends."
                    )

    def record_uses(self, uses: Mapping[str, Use]) -> None:
        if self._file.is_empty:
            return
        generation = self.generation
        # Counts can wait for another try; a read that is about to exit cannot.
        with self._file.connection() as db, waiting(db, 0.05), self.transaction(write=True):
            if self.generation is generation:
                add_uses(db, uses)

    def require_writable(self, vectors_only: bool = False) -> None:
        self._file.require_writable()

    def require_intact(self) -> None:
        """Reads every page."""
        with self._file.connection() as db:
            (verdict,) = db.execute("pragma integrity_check(1)").fetchone()
        if verdict != "ok":
            raise DamagedStoreError(f"{self.location} is damaged: {verdict.splitlines()[-1]}.")

    def stored_format(self) -> int:
        """0 for a file that holds no omni-recall store."""
        with self._file.connection() as db:
            own = db.execute("select 1 from sqlite_master where name = 'omni_meta'").fetchone()
            return _stored_version(db) if own else 0

    @contextmanager
    def contents(self) -> Iterator[Contents]:
        with self._file.connection() as db:
            if db.in_transaction:
                yield self._contents(db)
                return
            db.execute("begin")
            with db:
                yield self._contents(db)

    def replace(self, pages: Callable[[Contents], Iterable[Changes]]) -> None:
        with self.transaction(write=True) as db:
            wanted = pages(self._contents(db))
            clear(db)
            for changes in wanted:
                Writer(db).apply(self._as_stored(changes))

    def load(self, other: SqliteEngine) -> None:
        """Becomes a copy of the other, page for page."""
        with other._file.connection() as source, self._file.connection() as db:
            source.backup(db)

    @contextmanager
    def upgrading(self) -> Iterator[None]:
        with self.transaction(write=True):
            yield

    def snapshot(self) -> AbstractContextManager[object]:
        return self.transaction()

    def optimize(self) -> None:
        with self._file.connection() as db:
            self._file.checkpoint(db)

    def size_in_bytes(self) -> int:
        with self.transaction() as db:
            query = "select page_count * page_size from pragma_page_count, pragma_page_size"
            return int(db.execute(query).fetchone()[0]) if self._path else 0

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Joins the transaction that this thread is in, or starts one."""
        with self._file.connection() as db:
            if db.in_transaction:
                yield db
                return
            if write and self._file.read_only:
                self.require_writable()
            # The version is read in every transaction: another release may have changed it.
            while True:
                seen, commit, changed = self._lineage.seen, None, db.total_changes
                db.execute("begin immediate" if write else "begin")
                with db:
                    if current := self._is_current(db):
                        if not self._lineage.continues(db, seen):
                            self._drop_caches()
                        yield db
                        if db.total_changes != changed and write:
                            commit = record_commit(db)
                if not current:
                    self.require_writable()
                    db.execute("begin immediate")
                    with db:
                        self._upgrade(db)
                        record_commit(db)
                self._lineage.note(commit)
                if self._durable and (commit or not current):
                    self._file.checkpoint(db)
                if current:
                    return

    def migrate(self, pending: Sequence[Migration]) -> set[str]:
        with self.transaction(write=True) as db:
            return migrate(Transaction(partial(_execute, db), self.read, SqliteStatement), pending)

    def _as_stored(self, changes: Changes) -> Changes:
        return self.salts().applied(changes)

    def _is_current(self, db: sqlite3.Connection) -> bool:
        return not self._pending(db)

    def _pending(self, db: sqlite3.Connection) -> Sequence[Migration]:
        return FORMAT.pending(_stored_version(db), self.location)

    def _upgrade(self, db: sqlite3.Connection) -> None:
        """Under the write lock, so whoever comes second finds nothing pending."""
        self.migrate(self._pending(db))
        db.execute(f"pragma user_version = {FORMAT.version}")

    def _drop_caches(self) -> None:
        self._mirrors = {store: VectorMirror(store) for store in SEARCHABLE_STORES}
        self.generation = object()

    def _contents(self, db: sqlite3.Connection) -> Contents:
        upgraded = partial(rewritten, pending=self._pending(db))
        meta = dict(db.execute("select key, value from omni_meta"))
        tombstones = []
        if _stored_version(db) >= FIRST_WITH_TOMBSTONES:
            tombstones = [key for (key,) in db.execute("select key from omni_tombstones")]
        return Contents(StoredRows(self, _stored_version(db)), meta, tombstones, upgraded)

    def _records(self, db: sqlite3.Connection, read: Read) -> list[Record]:
        sql, store, narrowed = SqliteStatement(), read.where.store, "true"
        if read.near:
            seeds = Search(db, self._mirrors[store], read.where, read.near).seeds()
            narrowed = sql.among("t.seq", seeds)
        columns = selected_columns("json_group_object", text=read.text, absent=read.absent_columns)
        rows = db.execute(sql.rows(read, columns, narrowed), sql.parameters)
        if not read.vectors or store.encrypted:
            return [to_record(row) for row in rows]
        return [to_record(row, self._vectors(db, store, row[SEQ_COLUMN])) for row in rows]

    @staticmethod
    def _vectors(db: sqlite3.Connection, store: Store, seq: int) -> Vectors | None:
        query = f"select vector from {store}_vectors where seq = ? order by id"
        blobs = [blob for (blob,) in db.execute(query, (seq,))]
        return np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1) if blobs else None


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
