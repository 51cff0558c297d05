"""Applies one set of changes, with the search indexes, inside a write transaction."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

import orjson

from omni_recall.backends.candidates import MOST_REPEATS
from omni_recall.backends.engine import Changes, Put, Use
from omni_recall.backends.rows import to_row
from omni_recall.backends.sqlite.schema import SqliteStatement
from omni_recall.backends.sqlite.vocabulary import count_terms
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
    for table in (*Store, "omni_uses", "omni_meta", "omni_tombstones", "omni_commits"):
        db.execute(f"delete from {table}")
    for store in SEARCHABLE_STORES:
        db.execute(f"delete from {store}_vectors")
        _recount(db, store)


def _command_indexes(db: sqlite3.Connection, store: Store, command: str) -> None:
    """FTS5 takes its commands as inserts into a column named after the table."""
    for index in (f"{store}_text", f"{store}_spellings"):
        db.execute(f"insert into {index} ({index}) values (?)", (command,))


def _lost_terms(db: sqlite3.Connection, store: Store) -> bool:
    """Whether a migration or plain SQL has nulled the terms of a row that is in the indexes."""
    query = f"select 1 from {store} indexed by {store}_unindexed where terms is null and length > 0"
    return db.execute(f"{query} limit 1").fetchone() is not None


def _recount(db: sqlite3.Connection, store: Store) -> None:
    """Starts afresh, because FTS5 can only remove a row when given the terms that it had."""
    db.execute(f"update {store} set length = 0 where terms is null")
    _command_indexes(db, store, "delete-all")
    db.execute(f"delete from {store}_terms")
    indexed = f"from {store} where terms <> ''"
    db.execute(f"insert into {store}_text (rowid, terms) select seq, terms {indexed}")
    frequencies: Counter[str] = Counter()
    for (terms,) in db.execute(f"select terms {indexed}"):
        frequencies.update(sorted(set(terms.split())))
    count_terms(db, store, frequencies)
    db.execute(
        "update omni_totals set (size, length) = "
        f"(select count(*), coalesce(sum(length), 0) {indexed}) where store = ?",
        (store,),
    )


class Writer:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._terms: dict[Store, Counter[str]] = defaultdict(Counter)
        self._sizes: Counter[Store] = Counter()
        self._lengths: Counter[Store] = Counter()

    def apply(self, changes: Changes) -> None:
        db = self._db
        self._check(changes)
        for store in SEARCHABLE_STORES:
            if changes.recount or _lost_terms(db, store):
                _recount(db, store)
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
        set_tombstones(db, changes.tombstones, changes.all_lifted())
        for store, terms in self._terms.items():
            count_terms(db, store, terms)
            db.execute(
                "update omni_totals set size = size + ?, length = length + ? where store = ?",
                (self._sizes[store], self._lengths[store], store),
            )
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
        query = f"select seq, version, terms, length from {store} where uid = ?"
        stored = db.execute(query, (record.id,)).fetchone()
        seq, version, terms, length = stored or (None, 0, None, 0)
        if version != record.version:
            raise ConflictError(f"{record.id} was changed by another writer.")
        if terms:
            db.execute(
                f"insert into {store}_text ({store}_text, rowid, terms) values ('delete', ?, ?)",
                (seq, terms),
            )
            self._terms[store].subtract(set(terms.split()))
            self._sizes[store] -= 1
            self._lengths[store] -= length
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
        if entry.terms:
            db.execute(
                f"insert into {store}_text (rowid, terms) values (?, ?)", (seq, row["terms"])
            )
            self._terms[store].update(entry.terms.keys())
            self._sizes[store] += 1
            self._lengths[store] += entry.length
        if record.vectors is not None and not keep_vectors:
            db.executemany(
                f"insert into {store}_vectors (seq, vector) values (?, ?)",
                [(seq, vector.tobytes()) for vector in record.vectors.astype("<f4", copy=False)],
            )
