"""Applies one set of changes, with the search indexes, inside a write transaction."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

import orjson

from omni_recall.backends.candidates import MOST_REPEATS
from omni_recall.backends.engine import Changes, Put, Use
from omni_recall.backends.rows import to_row
from omni_recall.backends.sqlite.schema import SqliteStatement
from omni_recall.backends.sqlite.vocabulary import count_terms, tokens
from omni_recall.backends.statement import imported_uses
from omni_recall.errors import ConflictError
from omni_recall.records import SEARCHABLE_STORES, Record, Store


def add_uses(db: sqlite3.Connection, uses: Mapping[str, Use]) -> None:
    remaining = iter(uses.items())
    while batch := dict(islice(remaining, 200)):  # within SQLite's limit on parameters
        sql = SqliteStatement()
        db.execute(sql.add_uses(batch), sql.parameters)


def set_tombstones(db: sqlite3.Connection, added: Sequence[str], lifted: Sequence[str]) -> None:
    if lifted:
        sql = SqliteStatement()
        db.execute(sql.lift(lifted), sql.parameters)
    db.executemany("insert or ignore into omni_tombstones values (?)", zip(added))


def clear(db: sqlite3.Connection) -> None:
    for table in (
        *Store,
        "omni_uses",
        "omni_meta",
        "omni_tombstones",
        "omni_links",
        "omni_commits",
    ):
        db.execute(f"delete from {table}")
    for store in SEARCHABLE_STORES:
        db.execute(f"delete from {store}_vectors")
    Writer(db).apply(Changes(recount=True))


def _command_indexes(db: sqlite3.Connection, store: Store, command: str) -> None:
    """FTS5 takes its commands as inserts into a column named after the table."""
    for index in (f"{store}_text", f"{store}_spellings"):
        db.execute(f"insert into {index} ({index}) values (?)", (command,))


def _take_recount_mark(db: sqlite3.Connection, store: Store) -> bool:
    """Whether the triggers have seen an indexed row deleted, or its terms nulled."""
    return db.execute("delete from omni_meta where key = ?", (f"recount {store}",)).rowcount > 0


class _Counts:
    """What a transaction adds to the statistics of one partition."""

    def __init__(self, store: Store, kind: str, scope: str) -> None:
        self.key = (store, kind, scope)
        self.terms: Counter[str] = Counter()
        self.size = self.length = 0

    def add(self, terms: Iterable[str], length: int) -> None:
        self.terms.update(dict.fromkeys(terms).keys())
        self.size += 1
        self.length += length

    def remove(self, terms: Iterable[str], length: int) -> None:
        self.terms.subtract(set(terms))
        self.size -= 1
        self.length -= length

    def write(self, db: sqlite3.Connection, partition: int) -> None:
        count_terms(db, self.key[0], partition, self.terms)
        db.execute(
            "insert into omni_totals values (?, ?, ?, ?, ?, ?) on conflict (partition_id) "
            "do update set size = size + excluded.size, length = length + excluded.length",
            (partition, *self.key, self.size, self.length),
        )
        db.execute("delete from omni_totals where partition_id = ? and size <= 0", (partition,))


class Writer:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._counts: dict[int, _Counts] = {}

    def apply(self, changes: Changes) -> None:
        db = self._db
        self._check(changes)
        for store in SEARCHABLE_STORES:
            if _take_recount_mark(db, store) or changes.recount:
                self._recount(store)
        for key, value in changes.meta.items():
            sql = SqliteStatement()
            db.execute(sql.set_meta(key, value), sql.parameters)
        if changes.dimensions:
            for store in SEARCHABLE_STORES:
                db.execute(f"delete from {store}_vectors")
                db.execute(f"update {store} set passages = 0 where passages > 0")
        for record in changes.deletes:
            db.execute(f"delete from {record.store} where seq = ?", (self._unindex(record),))
            db.execute("delete from omni_uses where uid = ?", (record.id,))
        for put in changes.puts:
            self._put(put)
        add_uses(db, imported_uses(put.record for put in changes.puts))
        set_tombstones(db, changes.hashes, changes.lifted_hashes)
        sql = SqliteStatement()
        for statement in sql.change_links(changes):
            db.execute(statement, sql.parameters)
        for partition, counts in self._counts.items():
            counts.write(db, partition)
        for store in {record.store for record in changes.deletes}:
            _take_recount_mark(db, store)  # these deletions are counted already
        # FTS5 only marks a deletion until its segments merge, and a row that is purged may have
        # left the index long before.
        if changes.scrub:
            for store in SEARCHABLE_STORES:
                _command_indexes(db, store, "optimize")

    def _check(self, changes: Changes) -> None:
        sql = SqliteStatement()
        tests = [
            *(sql.meta_is(key, value) for key, value in changes.assumes.items()),
            *(f"not {sql.any_row(where)}" for where in changes.absent),
        ]
        if not tests:
            return
        (all_hold,) = self._db.execute(f"select {' and '.join(tests)}", sql.parameters).fetchone()
        if not all_hold:
            raise ConflictError("Another writer got there first.")

    def _unindex(self, record: Record, keep_vectors: bool = False) -> int | None:
        """Takes the stored row, if any, out of the indexes, and returns its seq."""
        db, store = self._db, record.store
        columns = "seq, version, partition_id, kind, scope, terms, length"
        query = f"select {columns} from {store} where uid = ?"
        stored = db.execute(query, (record.id,)).fetchone()
        seq, version, partition = stored[:3] if stored else (None, 0, None)
        if version != record.version:
            raise ConflictError(f"{record.id} was changed by another writer.")
        if partition is not None:
            kind, scope, terms, length = stored[3:]
            db.execute(
                f"insert into {store}_text ({store}_text, rowid, terms) values ('delete', ?, ?)",
                (seq, tokens(partition, terms.split())),
            )
            self._counts_of(partition, store, kind, scope).remove(terms.split(), length)
        if seq and not keep_vectors and not store.encrypted:
            db.execute(f"delete from {store}_vectors where seq = ?", (seq,))
        return None if seq is None else int(seq)

    def _put(self, put: Put) -> None:
        db, (record, entry, keep_vectors, _) = self._db, put
        store = record.store
        seq = self._unindex(record, keep_vectors)
        row = to_row(put)
        row["terms"] = " ".join(
            term if count == 1 else " ".join([term] * min(count, MOST_REPEATS))
            for term, count in entry.terms.items()
        )
        for column in ("metadata", "details"):
            row[column] = orjson.dumps(row[column]).decode() if row[column] else None
        if entry.thread is not None and record.position is None:
            (row["position"],) = db.execute(
                f"select coalesce(max(position) + 1, 0) from {store} where thread = ?",
                (entry.thread,),
            ).fetchone()
        if keep_vectors:
            del row["passages"]
        columns, marks, values = ", ".join(row), ", ".join("?" * len(row)), [*row.values()]
        if seq is None:
            seq = db.execute(f"insert into {store} ({columns}) values ({marks})", values).lastrowid
        else:
            db.execute(f"update {store} set ({columns}) = ({marks}) where seq = ?", [*values, seq])
        if seq is None or store.encrypted:
            return
        if (partition := row["partition_id"]) is not None:
            self._index(store, seq, partition, entry.terms)
            counts = self._counts_of(partition, store, record.kind, record.scope)
            counts.add(entry.terms, entry.length)
        if keep_vectors:
            self._move_vectors(store, seq, partition)
        elif record.vectors is not None:
            vectors = record.vectors.astype("<f4", copy=False)
            self._add_vectors(store, seq, partition, [vector.tobytes() for vector in vectors])

    def _index(self, store: Store, seq: int, partition: int, terms: Iterable[str]) -> None:
        query = f"insert into {store}_text (rowid, terms) values (?, ?)"
        self._db.execute(query, (seq, tokens(partition, terms)))

    def _counts_of(self, partition: int, store: Store, kind: str, scope: str) -> _Counts:
        if partition not in self._counts:
            self._counts[partition] = _Counts(store, kind, scope)
        return self._counts[partition]

    def _recount(self, store: Store) -> None:
        db = self._db
        _command_indexes(db, store, "delete-all")
        db.execute(f"delete from {store}_terms")
        db.execute("delete from omni_totals where store = ?", (store,))
        for seq, partition, kind, scope, stored_terms, length in db.execute(
            f"select seq, partition_id, kind, scope, terms, length from {store} not indexed "
            "where partition_id is not null"
        ):
            terms = stored_terms.split()
            self._index(store, seq, partition, terms)
            self._counts_of(partition, store, kind, scope).add(terms, length)

    def _add_vectors(
        self, store: Store, seq: int, partition: int | None, vectors: list[bytes]
    ) -> None:
        self._db.executemany(
            f"insert into {store}_vectors (seq, partition_id, vector) values (?, ?, ?)",
            [(seq, partition, vector) for vector in vectors],
        )

    def _move_vectors(self, store: Store, seq: int, partition: int | None) -> None:
        """Under new ids, since a mirror only looks for those past the last that it has."""
        if partition is None:
            return
        elsewhere = f"from {store}_vectors where seq = ? and partition_id is not ?"
        rows = self._db.execute(f"select vector {elsewhere} order by id", (seq, partition))
        if vectors := [vector for (vector,) in rows]:
            self._db.execute(f"delete {elsewhere}", (seq, partition))
            self._add_vectors(store, seq, partition, vectors)
