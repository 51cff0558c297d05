"""One set of changes as one batch of statements."""

import hashlib
from collections.abc import Iterator

import orjson

from omni_recall.backends.candidates import MOST_REPEATS
from omni_recall.backends.engine import Changes, Put
from omni_recall.backends.postgres.schema import FORMAT
from omni_recall.backends.postgres.statement import PostgresStatement, vector_text
from omni_recall.backends.rows import to_row
from omni_recall.backends.salts import SALTS, Salts
from omni_recall.backends.statement import by_store, imported_uses
from omni_recall.records import Json, Store

# Writers take turns, so that a check made inside a batch still holds when it commits. A batch
# arrives whole, so the lock is never held across the network.
TAKE_WRITE_LOCK = "select pg_advisory_xact_lock(hashtext('omni-recall'))"

STORED_SALTS = f"coalesce((select value from public.omni_meta where key = '{SALTS}'), '')"

_POSITIONS = [",".join(map(str, range(1, count + 1))) for count in range(MOST_REPEATS + 1)]
_TSVECTOR_BYTES = 900_000  # Postgres allows 1 MB


def write_statements(sql: PostgresStatement, changes: Changes, salts: Salts) -> Iterator[str]:
    """`recount` needs nothing here: triggers keep the counts right, even under plain SQL."""
    written = [put.record for put in changes.puts]
    tests = [
        sql.meta_is("format", str(FORMAT.version)),
        *(sql.meta_is(key, value) for key, value in changes.assumes.items()),
        *(f"not {sql.any_row(where)}" for where in changes.absent),
    ]
    if changes.tombstones or changes.all_lifted():
        # By their digest, since the server logs a statement that fails.
        known = sql.bind(hashlib.sha256(salts.text.encode()).hexdigest())
        tests.append(f"encode(sha256(convert_to({STORED_SALTS}, 'UTF8')), 'hex') = {known}")
        changes = salts.applied(changes)
    for store, records in by_store(written + changes.deletes).items():
        versions = sql.bind(orjson.dumps({r.id: r.version for r in records}).decode())
        # Every row still has the version that was read; 0 stands for a row that is not stored.
        tests.append(
            f"not exists (select from json_each_text({versions}) read where read.value::int <> "
            f"coalesce((select version from {store} where uid = read.key), 0))"
        )
    yield TAKE_WRITE_LOCK
    yield f"select omni_expect({' and '.join(tests)})"
    yield from (sql.set_meta(key, value) for key, value in changes.meta.items())
    if changes.dimensions:
        yield "delete from omni_passages"
        yield f"select omni_index_vectors({changes.dimensions:d})"
    for store, records in by_store(changes.deletes).items():
        for table in (store, "omni_uses"):
            yield f"delete from {table} where {sql.among('uid', [r.id for r in records])}"
    yield from _passages(sql, changes)
    groups: dict[tuple[Store, bool, bool], list[Put]] = {}
    for put in changes.puts:
        kind = (put.record.store, put.record.version > 0, put.keep_vectors)
        groups.setdefault(kind, []).append(put)
    for (store, stored, _), puts in groups.items():
        yield _put(sql, store, stored, [_row(put) for put in puts])
    if uses := imported_uses(written):
        yield sql.add_uses(uses)
    yield from sql.change_links(changes)
    if changes.lifted_hashes:
        yield sql.lift(changes.lifted_hashes)
    if changes.hashes:
        keys = sql.bind(list(changes.hashes))
        yield f"insert into omni_tombstones select unnest({keys}::text[]) on conflict do nothing"


def _put(sql: PostgresStatement, store: Store, stored: bool, rows: list[Json]) -> str:
    given = f"json_populate_recordset(null::{store}, {sql.bind(orjson.dumps(rows).decode())})"
    # The vault's uid is generated from its key.
    values = {
        name: f"given.{name}" for name in rows[0] if name != "uid" or store is not Store.VAULT
    }
    columns = ", ".join(values)
    if not stored:
        selected = ", ".join(values.values())
        return f"insert into {store} ({columns}) select {selected} from {given} given"
    if any(row["thread"] and row["position"] is None for row in rows):
        # The trigger would number the rows that join a thread in whatever order the update runs.
        given = f"""(select *, row_number() over (
            partition by thread, position is null order by ordinality) as joining
            from {given} with ordinality)"""
        values["position"] = f"""coalesce(given.position, case when given.thread is not null then
            (select coalesce(max(position), -1) from {store} where thread = given.thread)
            + given.joining end)"""
    return (
        f"update {store} t set ({columns}) = ({', '.join(values.values())}) from {given} given "
        f"where t.uid = given.uid and {sql.among('t.uid', [row['uid'] for row in rows])}"
    )


def _row(put: Put) -> Json:
    row, record = to_row(put), put.record
    # A tsvector counts a term by its positions; search needs only how many there are.
    terms = " ".join(
        f"'{term}':{_POSITIONS[min(count, MOST_REPEATS)]}"
        for term, count in put.entry.terms.items()
    )
    if len(encoded := terms.encode()) > _TSVECTOR_BYTES:
        terms = encoded[:_TSVECTOR_BYTES].rpartition(b" ")[0].decode()
    row["terms"] = terms
    if record.store is Store.VAULT:
        row["key"], row["value"] = record.id.removeprefix(Store.VAULT.prefix), row.pop("content")
    elif put.keep_vectors:
        del row["passages"]
    else:
        row["embedding"] = None if record.vectors is None else vector_text(record.vectors[0])
    return row


def _passages(sql: PostgresStatement, changes: Changes) -> Iterator[str]:
    embedded = [put.record for put in changes.puts if not put.keep_vectors]
    if stale := [record.id for record in embedded + changes.deletes if record.version]:
        yield f"delete from omni_passages where {sql.among('uid', stale)}"
    rows = [
        {"uid": record.id, "number": number, "embedding": vector_text(vector)}
        for record in embedded
        if record.vectors is not None
        for number, vector in enumerate(record.vectors[1:], 1)
    ]
    if rows:
        yield (
            "insert into omni_passages select * from json_populate_recordset(null::omni_passages, "
            f"{sql.bind(orjson.dumps(rows).decode())}) "
            "on conflict (uid, number) do update set embedding = excluded.embedding"
        )
