"""A format after the current one, for every back end, and ways to look inside a store."""

import sqlite3
from contextlib import closing
from dataclasses import replace

from omni_recall.backends.markdown import marker
from omni_recall.backends.migrations import Migration
from omni_recall.backends.postgres import schema as postgres
from omni_recall.backends.sqlite import schema as sqlite
from omni_recall.transfer import lines
from tests.postgres_server import dump, run_sql

FORMATS = {
    "sqlite": sqlite.FORMAT,
    "postgres": postgres.FORMAT,
    "markdown": marker.FORMAT,
    "export": lines.FORMAT,
}
# Each fails if it is run twice.
_SQL = {
    "sqlite": """alter table memories add colour text default '50%; red';
        create trigger painted after delete on memories begin select 1; select 2; end""",
    "postgres": "alter table memories add colour text default '50%; red', add hue vector(3)",
}


def moved(record):
    """Shows it, if it is applied twice."""
    if not record.document:
        return record
    return replace(record, document=f"moved:{record.document}", emotion=0.25)


def register(assign, backend, rewrite=moved, reindex=False):
    """`assign` is `setattr`, or a monkeypatch's."""
    step = Migration(_SQL.get(backend, ""), rewrite, reindex)
    assign(FORMATS[backend], "migrations", (*FORMATS[backend].migrations, step))


def query(home, variables, statement):
    """On the database, or on a Markdown folder's index."""
    if url := variables.get("OMNI_RECALL_DB_URL"):
        return run_sql(url, statement)
    (path,) = home.glob("data/**/*.db")
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def stored(home, variables):
    """All that a store holds, with its version."""
    if url := variables.get("OMNI_RECALL_DB_URL"):
        return dump(url)
    if variables["OMNI_RECALL_BACKEND"] == "markdown":
        return {
            path: path.read_bytes()
            for path in home.glob("data/memory/**/[!.]*.*")
            if path.is_file()
        }
    tables = query(
        home, variables, "select name, sql from sqlite_master where rootpage and type = 'table'"
    )
    rows = [query(home, variables, f"select * from {name}") for name, _ in tables]
    return query(home, variables, "pragma user_version"), tables, rows
