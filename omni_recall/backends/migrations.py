"""Versions of a stored format, and the steps between them. See docs/MIGRATIONS.md."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from omni_recall.backends.engine import Filter, Read, Readable
from omni_recall.backends.rows import record_columns
from omni_recall.backends.statement import Statement
from omni_recall.errors import RecallError, StorageError
from omni_recall.records import SEARCHABLE_STORES, Record, Store

_PAGE = 500
FIRST_WITH_TOMBSTONES = 2  # of both databases' formats
_COLUMNS_SINCE = {"kind": 2}


@dataclass(frozen=True, slots=True)
class Migration:
    sql: str | Path = ""  # statements, or a file of them
    rewrite: Callable[[Record], Record] | None = None  # given every row, as it is stored
    reindex: bool = False  # terms, or something else in an IndexEntry, are now worked out anew


class Format:
    """Its first migration makes version 1, and each one after it the next."""

    def __init__(self, *migrations: Migration) -> None:
        self.migrations = migrations

    @property
    def version(self) -> int:
        return len(self.migrations)

    def pending(
        self, found: int, name: str, error: type[RecallError] = StorageError
    ) -> Sequence[Migration]:
        """What the thing called `name` needs, at version `found`. A newer one is refused."""
        if found > self.version:
            raise error(
                f"{name} was written by a newer omni-recall (format {found}; this release reads "
                f"{self.version}) and was left untouched. Upgrade omni-recall."
            )
        return self.migrations[found:]


class StoredRows:
    """Reads a database as it is, at this version."""

    def __init__(self, engine: Readable, version: int) -> None:
        self._engine = engine
        self._absent = [name for name, since in _COLUMNS_SINCE.items() if version < since]

    def read(self, *reads: Read) -> list[list[Record]]:
        return self._engine.read(*(replace(read, absent_columns=self._absent) for read in reads))

    def versions(self, store: Store) -> dict[str, int]:
        return self._engine.versions(store)


class Transaction(NamedTuple):
    """An engine's open transaction, which shuts out every other writer."""

    execute: Callable[[str, dict[str, Any] | None], object]  # several statements at once
    read: Callable[[Read], list[list[Record]]]
    statement: Callable[[], Statement]


def migrate(transaction: Transaction, pending: Sequence[Migration]) -> set[str]:
    """Returns the ids of the rows that were rewritten. The caller records the new version.

    All SQL runs before any rewrite, because rows can only be read from the newest tables. Rows
    whose terms become null are indexed by the call that follows, and by the next if that dies.
    """
    for step in pending:
        if sql := step.sql.read_text("utf-8") if isinstance(step.sql, Path) else step.sql:
            transaction.execute(sql, None)
    changed: set[str] = set()
    if any(step.rewrite for step in pending):
        for page in _pages(transaction):
            changed |= _rewrite_page(transaction, page, pending)
    if any(step.reindex for step in pending):
        for store in SEARCHABLE_STORES:
            transaction.execute(f"update {store} set terms = null where terms is not null", None)
    return changed


def rewritten(record: Record, pending: Sequence[Migration]) -> Record:
    result = record
    for step in pending:
        if step.rewrite:
            result = step.rewrite(result)
    if (result.id, result.text, result.metadata) != (record.id, record.text, record.metadata):
        raise StorageError(
            f"An upgrade would have changed the id, text or metadata of {record.id}, so it was "
            "not made. This is a fault in omni-recall; go back to the previous release."
        )
    return result


def _pages(transaction: Transaction) -> Iterator[list[Record]]:
    for store in Store:
        where = Filter(store, states=None)
        while page := transaction.read(Read(where, _PAGE, "stored"))[0]:
            yield page
            where = replace(where, after_seq=page[-1].seq)


def _rewrite_page(
    transaction: Transaction, page: list[Record], pending: Sequence[Migration]
) -> set[str]:
    """Sets only the columns that differ, so that vectors and times stay exactly as they are."""
    sql, updates = transaction.statement(), {}
    for record in page:
        before, after = record_columns(record), record_columns(rewritten(record, pending))
        assignments = [
            f"{name} = {sql.bind(orjson.dumps(new).decode() if isinstance(new, dict) else new)}"
            for name, new in after.items()
            if new != before[name]
        ]
        if not assignments:
            continue
        # In an encrypted store, null terms would mean that the row has yet to be encrypted.
        if not record.store.encrypted:
            assignments.append("terms = null")
        updates[record.id] = (
            f"update {record.store} set {', '.join(assignments)}, version = version + 1 "
            f"where uid = {sql.bind(record.id)}"
        )
    if updates:
        transaction.execute("; ".join(updates.values()), sql.parameters)
    return set(updates)
