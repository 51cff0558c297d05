"""The Postgres engine. Every call is one round trip and leaves no session state."""

import binascii
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import orjson
from pgvector import Vector

from omni_recall.backends.candidates import Candidates, Probe
from omni_recall.backends.engine import Changes, Contents, Facts, Filter, Read, Tally, Use
from omni_recall.backends.migrations import (
    FIRST_WITH_TOMBSTONES,
    StoredRows,
    Transaction,
    migrate,
    rewritten,
)
from omni_recall.backends.postgres.connection import READ_ONLY_FIX, MissingSchemaError, Server
from omni_recall.backends.postgres.schema import FORMAT, SCHEMA
from omni_recall.backends.postgres.search import (
    among_seeds,
    candidates_query,
    search_settings,
    to_candidates,
)
from omni_recall.backends.postgres.statement import PostgresStatement, in_any_store
from omni_recall.backends.postgres.writes import STORED_SALTS, TAKE_WRITE_LOCK, write_statements
from omni_recall.backends.rows import parse_time, selected_columns, to_record, to_tally
from omni_recall.backends.salts import Salts
from omni_recall.errors import ConflictError, ReadOnlyError, StorageError
from omni_recall.records import SEARCHABLE_STORES, Record, Store
from omni_recall.vectors import Vectors

# A row's vectors, in binary: it is smaller than their text and faster to parse.
_VECTORS = """case when t.passages > 1
  then encode(vector_send(t.embedding), 'hex') || array(
    select encode(vector_send(embedding), 'hex') from omni_passages p
    where p.uid = t.uid order by number)
  else array[encode(vector_send(t.embedding), 'hex')] end"""

_VERSION = "select value::int from public.omni_meta where key = 'format'"
# What omni_facts() returns, for a role that may not call it.
_FACTS = f"""json_build_array(({_VERSION}),
  (select value from omni_meta where key = 'space'),
  (select value from omni_meta where key = 'key'),
  (select min(unlock_at) at time zone 'utc' from memories
   where unlock_at is not null and state = 'sealed'),
  {in_any_store("terms is null")}, {in_any_store(PostgresStatement.subset("unembedded"))},
  exists (select from memories t where {PostgresStatement.subset("unembedded captured")}))::text"""
# A migration locks this table first, so it cannot come between a check and what relies on it.
_HOLD_FORMAT = "lock table public.omni_meta in access share mode"
# Supabase keeps extensions in a schema of their own.
_SET_SEARCH_PATH = """select set_config(
    'search_path',
    concat_ws(', ', 'public', string_agg(extnamespace::regnamespace::text, ', ')), true)
  from pg_extension where extname in ('vector', 'pg_trgm')"""


class _Installation(NamedTuple):
    settings: str  # opens every batch
    trigrams: bool
    iterative_scans: bool
    functions: bool  # whether this role may call them; one that may only select cannot


class PostgresEngine:
    generation = None  # every read checks the facts, and a restore raises every row's version
    single_file = None

    def __init__(
        self, url: str, password: str | None = None, variables: Mapping[str, str] | None = None
    ) -> None:
        self._server = Server(url, password, variables)
        self._installation: _Installation | None = None
        self._facts: str | None = None  # as omni_facts() last gave them
        self._salts = Salts()  # they come with the facts, and each use checks them
        self._size = 0  # of the largest store searched so far

    @property
    def location(self) -> str:
        return self._server.location

    @property
    def remote(self) -> bool:
        return self._server.remote

    @property
    def format(self) -> int:
        return FORMAT.version

    def facts(self) -> Facts:
        _, space, key, unlock, *waiting = orjson.loads(self._known_facts())
        return Facts(space, key, parse_time(unlock), *waiting)

    def meta(self, key: str) -> str | None:
        query = f"select ({_VERSION}), (select value from omni_meta where key = %(key)s)"
        version, value = self._run(query, {"key": key})
        FORMAT.pending(version or 0, self.location)
        return None if value is None else str(value)

    def read(self, *reads: Read) -> list[list[Record]]:
        sql = PostgresStatement()
        lists = ", ".join(f"array_to_json(array({self._rows(sql, read)}))" for read in reads)
        seeds = max(read.near.seeds if read.near else 0 for read in reads)
        results = self._checked_read(sql, f"select {lists}", seeds)
        return [[to_record(row, _vectors(row[-1])) for row in rows] for rows in results]

    def survey(self, documents: Read, *reads: Read) -> tuple[list[str], list[list[Record]]]:
        sql = PostgresStatement()
        queries = [sql.document_names(documents), *(self._rows(sql, read) for read in reads)]
        lists = ", ".join(f"array_to_json(array({query}))" for query in queries)
        names, *results = self._checked_read(sql, f"select {lists}", 0)
        return names, [[to_record(row, _vectors(row[-1])) for row in rows] for rows in results]

    def versions(self, store: Store) -> dict[str, int]:
        query = f"select json_object_agg(uid, version) from {store}"
        return dict(self._checked_read(PostgresStatement(), query, 0)[0] or {})

    def tallies(self, where: Filter, sizes: bool = False) -> list[Tally]:
        sql = PostgresStatement()
        query = f"select array_to_json(array({sql.tallies(where, sizes)}))"
        return list(map(to_tally, self._checked_read(sql, query, 0)[0]))

    def tombstones(self, keys: Sequence[str]) -> set[str]:
        while True:
            sql, salts = PostgresStatement(), self._known_salts()
            by_hash = salts.hashes(keys)
            query = f"select {STORED_SALTS}, array({sql.tombstones(list(by_hash))})"
            stored, found = self._checked_read(sql, query, 0)
            if stored == salts.text:
                return {by_hash[each] for each in found}
            self._salts = Salts(stored)

    def candidates(self, searches: Sequence[tuple[Filter, Probe]]) -> list[Candidates]:
        if not searches:
            return []
        sql = PostgresStatement()
        query = candidates_query(sql, searches, self._installed().trigrams)
        seeds = max(probe.seeds for _, probe in searches)
        found = list(map(to_candidates, self._checked_read(sql, query, seeds)))
        self._size = max(self._size, *(candidates.size for candidates in found))
        return found

    def commit(self, changes: Changes) -> None:
        if not self._installed().functions:
            self.require_writable()  # names the cause better than a refused function would
        sql, salts = PostgresStatement(), self._known_salts()
        statements = [
            *write_statements(sql, changes, salts),
            f"select omni_facts(), {STORED_SALTS}",
        ]
        try:
            facts, stored = self._run("; ".join(statements), sql.parameters, write=True)
        except ConflictError:
            if self._server.in_transaction or self._known_salts() == salts:
                raise
            self.commit(changes)  # the caller relied on nothing in the salts
        else:
            self._salts, self._facts = Salts(stored), facts

    def record_uses(self, uses: Mapping[str, Use]) -> None:
        sql = PostgresStatement()
        batch = (
            f"set local synchronous_commit = off; {_HOLD_FORMAT}; "
            f"select omni_expect(({_VERSION}) = {FORMAT.version}); {sql.add_uses(uses)}"
        )
        self._run(batch, sql.parameters, write=True)

    def require_intact(self) -> None:
        """The server looks after its own pages."""

    def require_writable(self, vectors_only: bool = False) -> None:
        read_only, allowed, role = self._server.run(
            "select current_setting('transaction_read_only')::bool, "
            "has_table_privilege(to_regclass('public.memories'), 'insert'), current_user"
        )
        if read_only:
            raise ReadOnlyError(f"{self.location} is read-only. {READ_ONLY_FIX}.")
        if allowed is False:
            raise ReadOnlyError(
                f"{self.location} is read-only for the role {role}, which has no permission to "
                "write. Connect as the tables' owner."
            )

    @contextmanager
    def contents(self) -> Iterator[Contents]:
        self._installed()
        with self._server.transaction("repeatable read", _HOLD_FORMAT):
            yield self._contents()

    def replace(self, pages: Callable[[Contents], Iterable[Changes]]) -> None:
        self._known_facts()
        with self._changing_schema():
            wanted = pages(self._contents())
            for table in (*Store, "omni_uses", "omni_passages", "omni_tombstones", "omni_links"):
                self._execute(f"delete from {table}")
            self._execute("delete from omni_meta where key <> 'format'")
            for changes in wanted:
                self.commit(changes)

    @contextmanager
    def upgrading(self) -> Iterator[None]:
        with self._changing_schema() as version:
            if version:
                self._execute(SCHEMA.read_text("utf-8"))  # puts back whatever was dropped
            self._migrate(version)
            yield
        # Rewrites the two tables, so that no plaintext outlives its row in a dead tuple.
        self._server.run(f"vacuum full public.{Store.SENSITIVE}, public.{Store.VAULT}")

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self._known_facts()
        with self._server.transaction("repeatable read", f"{_HOLD_FORMAT}; {_VERSION}") as found:
            FORMAT.pending(found[0], self.location)
            yield

    def optimize(self) -> None:
        tables = (*SEARCHABLE_STORES, "omni_terms", "omni_passages")
        self._run(f"analyze (skip_locked) {', '.join(tables)}")

    def size_in_bytes(self) -> int:
        (size,) = self._run(
            "select sum(pg_total_relation_size(oid)) from pg_class where relkind = 'r' "
            "and relnamespace = 'public'::regnamespace "
            "and (relname = any (%(stores)s) or relname like 'omni\\_%%')",
            {"stores": [store.value for store in Store]},
        )
        return int(size)

    def close(self) -> None:
        self._server.close()

    def _contents(self) -> Contents:
        (meta,) = self._run("select json_object_agg(key, value) from omni_meta")
        version, tombstones = int(meta.pop("format")), []
        upgraded = partial(rewritten, pending=FORMAT.pending(version, self.location))
        if version >= FIRST_WITH_TOMBSTONES:
            (tombstones,) = self._run("select array(select key from omni_tombstones)")
        return Contents(StoredRows(self, version), meta, tombstones, upgraded)

    def _rows(self, sql: PostgresStatement, read: Read) -> str:
        store = read.where.store
        columns = selected_columns(
            "json_object_agg",
            "value" if store is Store.VAULT else "content",
            read.text,
            read.absent_columns,
        )
        vectors = _VECTORS if read.vectors and not store.encrypted else "null"
        narrowed = among_seeds(sql, read.where, read.near) if read.near else "true"
        return sql.rows(read, f"json_build_array({columns}, {vectors})", narrowed)

    def _checked_read(self, sql: PostgresStatement, query: str, seeds: int) -> Any:
        iterative = self._installed().iterative_scans
        settings = search_settings(seeds, self._size, iterative) if seeds else ""
        # A failed check would abort a longer transaction, whose view does not change anyway.
        if self._server.in_transaction:
            return self._run(settings + query, sql.parameters)
        known = self._known_facts()
        if self._installed().functions:
            settings += f"{_HOLD_FORMAT}; select omni_expect(omni_facts() = {sql.bind(known)});"
            return self._run(settings + query, sql.parameters)
        *found, facts = self._run(f"{settings} select *, {_FACTS} from ({query}) q", sql.parameters)
        if facts != known:
            self._facts = None
            raise ConflictError("The store changed meanwhile.")
        return found

    def _run(
        self, batch: str, parameters: dict[str, Any] | None = None, write: bool = False
    ) -> Any:
        try:
            return self._server.run(
                self._installed().settings + batch, parameters or {}, write=write
            )
        except ConflictError as conflict:
            self._facts = None
            if isinstance(conflict, MissingSchemaError):
                self._installation = None
            raise

    def _known_facts(self) -> str:
        while (facts := self._facts) is None:
            source = "omni_facts()"
            if not self._installed().functions:
                # An older format lacks columns that the facts name.
                is_current = self._run(f"select ({_VERSION})")[0] == FORMAT.version
                source = _FACTS if is_current else f"json_build_array(({_VERSION}))::text"
            found, salts = self._run(f"select {source}, {STORED_SALTS}")
            if (stored := orjson.loads(found)[0]) is None:
                self._require_visible_rows()
            if FORMAT.pending(stored or 0, self.location):
                self.require_writable()
                with self._changing_schema() as version:
                    self._migrate(version)
            else:
                self._salts, self._facts = Salts(salts), found
        return facts

    def _known_salts(self) -> Salts:
        self._known_facts()
        return self._salts

    def _require_visible_rows(self) -> None:
        hidden, role = self._run("select row_security_active('omni_meta'), current_user")
        if hidden:
            raise StorageError(
                f"Row security hides every row of {self.location} from the role {role}. Connect "
                f"as the tables' owner, or have an administrator run `alter role {role} bypassrls`."
            )

    def _installed(self) -> _Installation:
        if installation := self._installation:
            return installation
        schemas, trigrams, version, ready, functions, tables = self._server.run(
            """select string_agg(extnamespace::regnamespace::text, ', '),
                 bool_or(extname = 'pg_trgm'), max(extversion) filter (where extname = 'vector'),
                 to_regclass('public.omni_meta') is not null,
                 has_function_privilege(to_regprocedure('public.omni_facts()'), 'execute'),
                 array(select name from unnest(%(stores)s) name
                       where to_regclass('public.' || name) is not null)
               from pg_extension where extname in ('vector', 'pg_trgm')""",
            {"stores": [*map(str, Store), "nsfw"]},
        )
        if not ready:
            self._set_up_if_empty(tables)
            return self._installed()
        # Local to each transaction, for poolers. Every query here has an index to use, and is over
        # before compiling it or starting workers would pay.
        settings = (
            f"set local search_path = public, {schemas.replace('%', '%%')}; set local jit = off; "
            "set local enable_seqscan = off; set local max_parallel_workers_per_gather = 0; "
            "set local lock_timeout = '120s'; set local pg_trgm.similarity_threshold = 0.25; "
        )
        iterative = tuple(map(int, version.split(".")[:2])) >= (0, 8)
        installation = _Installation(settings, trigrams, iterative, functions is not False)
        self._installation = installation
        return installation

    def _set_up_if_empty(self, tables: list[str]) -> None:
        with self._changing_schema() as version:
            if version:
                return  # another caller came first
            if any(self._server.run(f"select 1 from public.{name} limit 1") for name in tables):
                raise StorageError(
                    f"{self.location} holds rows from the original omni-recall script. "
                    "Run `omni-recall init` once to upgrade it in place."
                )
            self._migrate(version)

    @contextmanager
    def _changing_schema(self) -> Iterator[int]:
        """One transaction, with other writers shut out. Yields the stored version, or 0."""
        first = f"set local statement_timeout = 0; {TAKE_WRITE_LOCK}"
        try:
            # At this level, each statement sees what the lock's last holder committed.
            with self._server.transaction("read committed", first):
                (exists,) = self._server.run(
                    "select exists (select from pg_tables "
                    "where schemaname = 'public' and tablename = 'omni_meta')"
                )
                (version,) = (exists and self._server.run(_VERSION)) or (0,)
                if FORMAT.pending(version, self.location) and exists:
                    self._server.run("lock table public.omni_meta")
                yield version
        finally:
            self._facts = self._installation = None

    def _migrate(self, version: int) -> None:
        if pending := FORMAT.pending(version, self.location):
            migrate(Transaction(self._execute, self.read, PostgresStatement), pending)
            sql = PostgresStatement()
            self._execute(sql.set_meta("format", str(FORMAT.version)), sql.parameters)

    def _execute(self, script: str, parameters: dict[str, Any] | None = None) -> None:
        self._server.run(f"{_SET_SEARCH_PATH}; {script}", parameters, write=True)
        self._facts = None


def _vectors(sent: list[str | None] | None) -> Vectors | None:
    if not sent or not sent[0]:
        return None
    return np.array([Vector.from_binary(binascii.unhexlify(h or "")).to_numpy() for h in sent])
