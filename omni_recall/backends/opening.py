"""Picks the engine for a back end, and imports only that one."""

from omni_recall.backends.engine import Engine
from omni_recall.config.settings import Storage


def open_engine(storage: Storage) -> Engine:
    if storage.url:
        from omni_recall.backends.postgres.engine import PostgresEngine

        return PostgresEngine(storage.url, storage.password, dict(storage.libpq))
    if storage.backend == "markdown" and storage.path:
        from omni_recall.backends.markdown.engine import MarkdownEngine

        return MarkdownEngine(storage.path, storage.data_folder)
    from omni_recall.backends.sqlite.engine import SqliteEngine

    return SqliteEngine(storage.path, storage.in_use_marker)
