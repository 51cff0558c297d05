"""The disposable index: a SQLite store that also lists the files and bullets behind its rows."""

import secrets
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from omni_recall.backends.candidates import IndexEntry
from omni_recall.backends.engine import Changes, Contents, Filter, Put, Read
from omni_recall.backends.markdown.tombstones import SALT
from omni_recall.backends.migrations import Format, Migration
from omni_recall.backends.salts import DELETED, SALTS, Salts
from omni_recall.backends.sqlite.engine import SqliteEngine
from omni_recall.backends.sqlite.schema import SqliteStatement
from omni_recall.backends.sqlite.writes import set_tombstones
from omni_recall.backends.statement import by_store
from omni_recall.records import SEARCHABLE_STATES, Record, Store

_NO_TERMS = IndexEntry({}, 0, None, None, 0, "")
_TABLES = """
create table if not exists files (path text primary key, digest text, problem text) without rowid;
create table if not exists bullets (
  path text, key text, claim text, uid text, number integer, primary key (path, key)
) without rowid;
create index if not exists bullets_claim on bullets (claim);
create index if not exists bullets_uid on bullets (uid);
create index if not exists bullets_number on bullets (number);
"""
_FORMAT_2 = """
alter table bullets add revision integer not null default 0;
-- Copies of a bullet are weighed anew, so the files that hold any are read again.
update files set digest = 'stale' where path in (select path from bullets where claim in (
  select claim from bullets group by claim having count(*) > 1));
update bullets set key = 'stale ' || key where claim in (
  select claim from bullets group by claim having count(*) > 1);
create table tombstone_lines (key text, path text, count integer, primary key (key, path))
without rowid
"""
# Of these tables alone. The rest of the index follows the SQLite format.
FORMAT = Format(Migration(_TABLES), Migration(_FORMAT_2))
_VERSION_KEY = "index format"
_REVISION_KEY = "edition"
_OWN_KEYS = (_VERSION_KEY, _REVISION_KEY)


class IndexedBullet(NamedTuple):
    """A row of the table `bullets`."""

    path: str
    key: str  # a digest of its text and comment
    written_id: str  # the id in its comment, or else from its text; the column `claim`
    uid: str  # the id of its row: another, if it is a reworded copy
    number: int | None  # its place in the order of storing
    revision: int


class IndexedFiles(NamedTuple):
    """The files as the index last saw them."""

    revision: str | None  # changes whenever they do
    digests: dict[str, str]
    problems: dict[str, str]


class Index(SqliteEngine):
    _durable = False  # what a power cut takes is read again

    def files(self, known: IndexedFiles) -> IndexedFiles:
        with self.transaction() as db:
            revision = self.meta(_REVISION_KEY)
            if known.revision == revision:
                return known
            rows = db.execute("select path, digest, problem from files").fetchall()
        digests = {path: digest for path, digest, _ in rows}
        problems = {path: problem for path, _, problem in rows if problem}
        return IndexedFiles(revision, digests, problems)

    def record_files(self, files: Iterable[tuple[str, str | None, str | None]]) -> None:
        """Takes each one's path, digest and problem. Without a digest, it is gone."""
        with self.transaction(write=True) as db:
            for path, digest, problem in files:
                if digest is None:
                    db.execute("delete from files where path = ?", (path,))
                else:
                    db.execute("replace into files values (?, ?, ?)", (path, digest, problem))
            self.set_meta(_REVISION_KEY, secrets.token_hex(8))

    def set_meta(self, name: str, value: str | None) -> None:
        with self.transaction(write=True) as db:
            if value is None:
                db.execute("delete from omni_meta where key = ?", (name,))
            else:
                db.execute("replace into omni_meta values (?, ?)", (name, value))

    def bullets(
        self, field: Literal["path", "written_id", "uid"], values: Collection[str]
    ) -> list[IndexedBullet]:
        sql, column = SqliteStatement(), "claim" if field == "written_id" else field
        query = f"select * from bullets where {sql.among(column, list(values))}"
        with self.transaction() as db:
            return list(map(IndexedBullet._make, db.execute(query, sql.parameters)))

    def replace_bullets(
        self, gone: Iterable[IndexedBullet], added: Iterable[IndexedBullet]
    ) -> None:
        with self.transaction(write=True) as db:
            db.executemany("delete from bullets where path = ? and key = ?", (b[:2] for b in gone))
            db.executemany("replace into bullets values (?, ?, ?, ?, ?, ?)", added)

    def all_records(self) -> dict[str, Record]:
        found = self.read(*(Read(Filter(store, None)) for store in Store))
        return {record.id: record for rows in found for record in rows}

    def all_tombstones(self) -> set[str]:
        with self.transaction() as db:
            return {key for (key,) in db.execute("select key from omni_tombstones")}

    def written_ids(self) -> list[str]:
        with self.transaction() as db:
            return [uid for (uid,) in db.execute("select distinct claim from bullets")]

    def salts(self) -> Salts:
        with self.transaction() as db:
            lines = db.execute(f"select key from omni_tombstones where key glob '{SALT}*'")
            return Salts(" ".join(key.removeprefix(SALT) for (key,) in lines))

    def hashed(self, changes: Changes) -> Changes:
        """What `commit` needs, if it is to record or lift tombstones."""
        return self._as_stored(self.salts().applied(changes))

    def replace(self, pages: Callable[[Contents], Iterable[Changes]]) -> None:
        with self.transaction(write=True):
            own = {name: self.meta(name) for name in _OWN_KEYS}
            super().replace(pages)
            for name, value in own.items():
                self.set_meta(name, value)

    def tombstone_counts(self, keys: Collection[str]) -> dict[str, int]:
        sql = SqliteStatement()
        listed = sql.among("key", list(keys))
        query = f"select key, max(count) from tombstone_lines where {listed} group by key"
        with self.transaction() as db:
            return dict(db.execute(query, sql.parameters))

    def record_tombstone_lines(self, path: str, counts: Mapping[str, int], whole: bool) -> set[str]:
        """Takes lines added to a file, or all that it has. Returns the keys that they affect."""
        with self.transaction(write=True) as db:
            affected = set(counts)
            if whole:
                lines = "from tombstone_lines where path = ?"
                known = db.execute(f"select key, count {lines}", (path,))
                affected = {key for key, _ in counts.items() ^ set(known)}
                db.execute(f"delete {lines}", (path,))
            db.executemany(
                "replace into tombstone_lines values (?, ?, ?)",
                ((key, path, count) for key, count in counts.items()),
            )
            recorded = [key for key, count in self.tombstone_counts(affected).items() if count % 2]
            set_tombstones(db, recorded, list(affected))
            return affected

    def last_number(self) -> int:
        with self.transaction() as db:
            return int(db.execute("select max(number) from bullets").fetchone()[0] or 0)

    def records(
        self, ids: Iterable[str], only: Literal["unindexed"] | None = None
    ) -> dict[str, Record]:
        wanted: dict[Store, list[str]] = {}
        for uid in ids:
            if store := Store.of(uid):
                wanted.setdefault(store, []).append(uid)
        reads = (
            Read(Filter(store, None, ids=own, only=only), order="stored")
            for store, own in wanted.items()
        )
        return {record.id: record for rows in self.read(*reads) for record in rows}

    def store_from_files(self, records: Sequence[tuple[Record, bool]], gone: list[Record]) -> None:
        """Stores records from files, each with whether its vectors still fit. Searchable ones are
        left unindexed, for the layer that knows how to find their terms."""
        with self.transaction(write=True) as db:
            puts = [Put(record, _NO_TERMS, fit) for record, fit in records]
            self.commit(Changes(puts, gone))
            # Versions start from the clock, so that one read from an earlier index never matches.
            version = time.time_ns() // 1000
            for store, own in by_store(record for record, _ in records).items():
                db.executemany(
                    f"update {store} set version = max(version, ?), terms = ?, fingerprint = null "
                    "where uid = ?",
                    ((version, None if _searchable(r) else "", r.id) for r in own),
                )

    def _as_stored(self, changes: Changes) -> Changes:
        """Hashes nothing by itself: only what goes into a file may record or lift a tombstone.
        Salts are kept as the files have them, among the tombstones."""
        meta = dict(changes.meta)
        lines = [SALT + salt for salt in meta.pop(SALTS, "").split()]
        return replace(changes, meta=meta, hashes=[*lines, *changes.hashes])

    def _contents(self, db: sqlite3.Connection) -> Contents:
        found = super()._contents(db)
        meta = {name: value for name, value in found.meta.items() if name not in _OWN_KEYS}
        if salts := self.salts().text:
            meta[SALTS] = salts
        hashes = [key for key in found.tombstones if not key.startswith((DELETED, SALT))]
        return found._replace(meta=meta, tombstones=hashes)

    def _pending(self, db: sqlite3.Connection) -> Sequence[Migration]:
        """Without rewrites: rows must say what the files do, and those have their own format."""
        return [replace(step, rewrite=None) for step in super()._pending(db)]

    def _own_pending(self) -> Sequence[Migration]:
        return FORMAT.pending(int(self.meta(_VERSION_KEY) or 0), self.location)

    def _is_current(self, db: sqlite3.Connection) -> bool:
        return super()._is_current(db) and not self._own_pending()

    def _upgrade(self, db: sqlite3.Connection) -> None:
        super()._upgrade(db)
        self.migrate(self._own_pending())
        self.set_meta(_VERSION_KEY, str(FORMAT.version))


def _searchable(record: Record) -> bool:
    return record.state in SEARCHABLE_STATES and not record.store.encrypted
