"""Why SQLite refused, and what to do about it."""

import sqlite3
from contextlib import closing

from omni_recall.errors import DamagedStoreError, ReadOnlyError, StorageError

_OLDEST = (3, 34)
_FEATURES = {
    "FTS5": "create virtual table words using fts5 (a)",
    "the trigram tokenizer": "create virtual table trigrams using fts5 (a, tokenize=trigram)",
    "JSON functions": "select * from json_each('[]')",
}
_RESTORE = "Check that it is an omni-recall database, or run `omni-recall restore` with a backup"
_KINDS = {
    sqlite3.SQLITE_FULL: (StorageError, "Free some disk space"),
    sqlite3.SQLITE_IOERR: (StorageError, "Check the disk and its free space"),
    sqlite3.SQLITE_READONLY: (ReadOnlyError, "Make the file and its folder writable"),
    sqlite3.SQLITE_CANTOPEN: (StorageError, "Make the file and its folder readable and writable"),
    sqlite3.SQLITE_BUSY: (StorageError, "Another program holds it; close that and try again"),
    sqlite3.SQLITE_CORRUPT: (DamagedStoreError, _RESTORE),
    sqlite3.SQLITE_NOTADB: (DamagedStoreError, _RESTORE),
}


def primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def explained(error: sqlite3.Error, location: str) -> StorageError:
    if known := _KINDS.get(primary_code(error)):
        kind, fix = known
    else:
        kind = StorageError
        fix = _library_problem() or "Check that it is an omni-recall database"
    return kind(f"Cannot use {location}: {error}. {fix}.")


def check_library() -> str:
    if problem := _library_problem():
        raise StorageError(f"{problem}.")
    return f"version {sqlite3.sqlite_version}, with FTS5, trigrams and JSON"


def _library_problem() -> str | None:
    lacking = []
    with closing(sqlite3.connect(":memory:")) as db:
        for feature, statement in _FEATURES.items():
            try:
                db.execute(statement)
            except sqlite3.Error:
                lacking.append(feature)
    if not lacking and sqlite3.sqlite_version_info >= _OLDEST:
        return None
    fault = f"lacks {' and '.join(lacking)}" if lacking else "is too old"
    return (
        f"This Python's SQLite {sqlite3.sqlite_version} {fault}. Install omni-recall under a "
        "Python whose SQLite is 3.34 or later, with FTS5 and JSON"
    )
