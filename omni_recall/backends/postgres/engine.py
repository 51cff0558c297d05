"""The Postgres engine. Every call is one round trip and leaves no session state."""

import binascii
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import orjson
from pgvector import Vector

from omni_recall.backends.candidates import Candidates, Probe
from omni_recall.backends.engine import (
    FORMAT,
    Changes,
    Facts,
    Filter,
    Read,
    Use,
    require_known_format,
)
from omni_recall.backends.postgres.connection import MissingSchemaError, Server
from omni_recall.backends.postgres.search import Search, search_settings, to_candidates
from omni_recall.backends.postgres.statement import PostgresStatement
from omni_recall.backends.postgres.writes import TAKE_WRITE_LOCK, write_statements
from omni_recall.backends.rows import parse_time, selected_columns, to_record
from omni_recall.errors import ConflictError, StorageError
from omni_recall.records import SEARCHABLE_STORES, Record, Store
from omni_recall.vectors import Vectors

_VECTORS = """case when t.passages > 1
  then encode(vector_send(t.embedding), 'hex') || array(
    select encode(vector_send(embedding), 'hex') from omni_passages p
    where p.uid = t.uid order by number)
  else array[encode(vector_send(t.embedding), 'hex')] end"""


class _Installation(NamedTuple):
    settings: str  # opens every batch
    trigrams: bool
    iterative_scans: bool


class PostgresEngine:
    def __init__(self, url: str, password: str | None = None) -> None:
        self._server = Server(url, password)
        self._installation: _Installation | None = None
        self._facts: str | None = None  # as omni_facts() last gave them
        self._size = 0  # of the largest store searched so far

    @property
    def location(self) -> str:
        return self._server.location

    @property
    def remote(self) -> bool:
        return self._server.remote

    def facts(self) -> Facts:
        found, space, key, unlock, unindexed, unembedded = orjson.loads(self._known_facts())
        if found != FORMAT:
            self._facts = None
            require_known_format(found or 0, self.location)
        return Facts(space, key, parse_time(unlock), unindexed, unembedded)

    def meta(self, key: str) -> str | None:
        row = self._run("select value from omni_meta where key = %(key)s", {"key": key})
        return str(row[0]) if row else None

    def read(self, *reads: Read) -> list[list[Record]]:
        sql = PostgresStatement()
        lists = ", ".join(f"array_to_json(array({self._rows(sql, read)}))" for read in reads)
        seeds = max(read.near.seeds if read.near else 0 for read in reads)
        results = self._checked_read(sql, f"select {lists}", seeds)
        return [[to_record(row, _vectors(row[-1])) for row in rows] for rows in results]

    def versions(self, store: Store) -> dict[str, int]:
        query = f"select json_object_agg(uid, version) from {store}"
        return dict(self._checked_read(PostgresStatement(), query, 0)[0] or {})

    def candidates(self, where: Filter, probe: Probe) -> Candidates:
        sql = PostgresStatement()
        query = Search(sql, where, probe, self._installed().trigrams).candidates()
        found = to_candidates(self._checked_read(sql, query, probe.seeds))
        self._size = max(self._size, found.size)
        return found

    def commit(self, changes: Changes) -> None:
        sql = PostgresStatement()
        batch = "; ".join([*write_statements(sql, changes), "select omni_facts()"])
        (self._facts,) = self._run(batch, sql.parameters, write=True)

    def record_uses(self, uses: Mapping[str, Use]) -> None:
        sql = PostgresStatement()
        batch = f"set local synchronous_commit = off; {sql.add_uses(uses)}"
        self._run(batch, sql.parameters, write=True)

    @contextmanager
    def upgrading(self) -> Iterator[None]:
        with suppress(MissingSchemaError):
            found = self._server.run("select value from public.omni_meta where key = 'format'")
            require_known_format(int(found[0]) if found else 0, self.location)
        try:
            with self._server.transaction():
                self._apply_schema()
                yield
        finally:
            self._facts = self._installation = None
        # Rewrites the two tables, so that no plaintext outlives its row in a dead tuple.
        self._server.run(f"vacuum full public.{Store.SENSITIVE}, public.{Store.VAULT}")

    def snapshot(self) -> AbstractContextManager[object]:
        return self._server.transaction("isolation level repeatable read")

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

    def _rows(self, sql: PostgresStatement, read: Read) -> str:
        store = read.where.store
        columns = selected_columns("value" if store is Store.VAULT else "content")
        vectors = _VECTORS if read.vectors and not store.encrypted else "null"
        narrowed = Search(sql, read.where, read.near, False).seeds() if read.near else "true"
        return sql.rows(read, f"json_build_array({columns}, {vectors})", narrowed)

    def _checked_read(self, sql: PostgresStatement, query: str, seeds: int) -> Any:
        iterative = self._installed().iterative_scans
        settings = search_settings(seeds, self._size, iterative) if seeds else ""
        # A failed check would abort a longer transaction, whose view does not change anyway.
        if not self._server.in_transaction:
            settings += f"select omni_expect(omni_facts() = {sql.bind(self._known_facts())});"
        return self._run(settings + query, sql.parameters)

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
        if (facts := self._facts) is None:
            facts = self._facts = str(self._run("select omni_facts()")[0])
        return facts

    def _installed(self) -> _Installation:
        if installation := self._installation:
            return installation
        schemas, trigrams, version, ready, tables = self._server.run(
            """select string_agg(extnamespace::regnamespace::text, ', '),
                 bool_or(extname = 'pg_trgm'), max(extversion) filter (where extname = 'vector'),
                 to_regclass('public.omni_meta') is not null,
                 array(select name from unnest(%(stores)s) name
                       where to_regclass('public.' || name) is not null)
               from pg_extension where extname in ('vector', 'pg_trgm')""",
            {"stores": [*map(str, Store), "nsfw"]},
        )
        if not ready:
            self._set_up_if_empty(tables)
            return self._installed()
        settings = (
            f"set local search_path = public, {schemas.replace('%', '%%')}; set local jit = off; "
            "set local enable_seqscan = off; set local max_parallel_workers_per_gather = 0; "
            "set local lock_timeout = '120s'; set local pg_trgm.similarity_threshold = 0.25; "
        )
        iterative = tuple(map(int, version.split(".")[:2])) >= (0, 8)
        installation = self._installation = _Installation(settings, trigrams, iterative)
        return installation

    def _set_up_if_empty(self, tables: list[str]) -> None:
        with self._server.transaction():
            self._server.run(TAKE_WRITE_LOCK)
            if self._server.run("select to_regclass('public.omni_meta')")[0]:
                return
            if any(self._server.run(f"select 1 from public.{name} limit 1") for name in tables):
                raise StorageError(
                    f"{self.location} holds rows from the original omni-recall script. "
                    "Run `omni-recall init` once to upgrade it in place."
                )
            self._apply_schema()

    def _apply_schema(self) -> None:
        schema = files(__package__).joinpath("schema.sql").read_text("utf-8")
        self._server.run(
            f"set local statement_timeout = 0; {TAKE_WRITE_LOCK}; {schema}", write=True
        )
        self._facts = self._installation = None


def _vectors(sent: list[str | None] | None) -> Vectors | None:
    if not sent or not sent[0]:
        return None
    return np.array([Vector.from_binary(binascii.unhexlify(h or "")).to_numpy() for h in sent])
