"""Reaches the server: TLS, timeouts, reconnection, and errors that give away no secret."""

import selectors
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson
import psycopg2
from psycopg2 import errors, extensions

from omni_recall.backends.pool import Pool
from omni_recall.config.settings import is_local_host
from omni_recall.errors import ConflictError, RecallError, SettingsError, StorageError

_CONNECTION_DEFAULTS = {
    "application_name": "omni-recall",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
_JSON_OID = 114
_JSON = extensions.new_type((_JSON_OID,), "JSON", lambda text, _: text and orjson.loads(text))


class MissingSchemaError(ConflictError):
    """The tables are not there, or no longer."""


class _DroppedError(StorageError):
    pass


def connection_options(url: str, password: str | None) -> dict[str, str]:
    try:
        given = extensions.parse_dsn(url)
    except psycopg2.Error:
        given = {}
    # An unescaped @ or / spills the password into a field that errors would print.
    printed = given.get("host", "")[1:] + given.get("port", "") + given.get("dbname", "")
    if not given or "@" in printed:
        raise SettingsError(
            "The database URL cannot be read. Write it as postgresql://USER@HOST:PORT/DATABASE, "
            "and put a password with special characters in SUPABASE_PASSWORD."
        )
    options = _CONNECTION_DEFAULTS | ({"password": password} if password else {}) | given
    if _is_remote(options):
        options.setdefault("sslmode", "require")
    return options


def _is_remote(options: dict[str, str]) -> bool:
    hosts = options.get("host", options.get("hostaddr", ""))
    return not all(map(is_local_host, hosts.split(",")))


class Server:
    def __init__(self, url: str, password: str | None) -> None:
        self._options = options = connection_options(url, password)
        host = f"{options.get('host', 'localhost')}:{options.get('port', 5432)}"
        self.location = f"postgresql://{host}/{options.get('dbname', '')}"
        self.remote = _is_remote(options)
        self._pool = Pool(self._connect, size=8, usable=_still_open)

    def run(
        self, sql: str, parameters: dict[str, Any] | None = None, *, write: bool = False
    ) -> Any:
        """Sends the statements as one message, which Postgres runs as one transaction, and
        returns the last one's first row. No session state is left for a pooler to pass on."""
        try:
            return self._run(sql, parameters)
        except _DroppedError as dropped:
            self._pool.close()
            if write:
                raise StorageError(
                    f"{dropped} The write may or may not have been stored; check, then repeat it."
                ) from None
        return self._run(sql, parameters)

    @contextmanager
    def transaction(self, isolation: str, first: str) -> Iterator[Any]:
        """Sends `first` with the `begin`, and yields its result."""
        with self._pool.borrow() as connection:
            try:
                yield self.run(f"begin isolation level {isolation}; {first}")
                self.run("commit", write=True)
            except BaseException:
                connection.close()  # rolls back
                raise

    @property
    def in_transaction(self) -> bool:
        return self._pool.held is not None

    def close(self) -> None:
        self._pool.close()

    def _run(self, sql: str, parameters: dict[str, Any] | None) -> Any:
        with self._pool.borrow() as connection:
            try:
                with connection.cursor() as cursor:
                    cursor.execute(sql, parameters)
                    return cursor.fetchone() if cursor.description else None
            except psycopg2.Error as error:
                raise self._explained(error, bool(connection.closed)) from None

    def _connect(self) -> extensions.connection:
        try:
            connection = psycopg2.connect(extensions.make_dsn(**self._options))
        except psycopg2.Error as error:
            cause = str(error).strip().splitlines()[0].rpartition("failed: ")[2]
            raise StorageError(
                f"Cannot connect to {self.location}: {cause}. "
                "Check OMNI_RECALL_DB_URL, the password, and that the server is up."
            ) from None
        connection.autocommit = True
        extensions.register_type(_JSON, connection)
        return connection

    def _explained(self, error: psycopg2.Error, dropped: bool) -> RecallError:
        if dropped:
            return _DroppedError(f"The connection to {self.location} broke.")
        if isinstance(error, errors.SerializationFailure | errors.DeadlockDetected):
            return ConflictError("Another writer got there first.")
        # Only the primary message: the detail and context quote rows and statements.
        cause = (error.diag.message_primary or type(error).__name__)[:200]
        if isinstance(error, errors.UndefinedTable | errors.UndefinedFunction):
            return MissingSchemaError(f"{self.location}: {cause}. Run `omni-recall init`.")
        fix = "Run `omni-recall doctor`"
        if '"vector"' in cause:
            fix = "Install pgvector and have an administrator run `create extension vector`"
        elif isinstance(error, errors.InsufficientPrivilege):
            fix = "Connect as the tables' owner, who must be able to create in schema public"
        return StorageError(f"{self.location} refused: {cause}. {fix}.")


def _still_open(connection: extensions.connection) -> bool:
    """An idle connection has something to read only when the server has ended it."""
    if connection.closed:
        return False
    with selectors.DefaultSelector() as selector:
        selector.register(connection, selectors.EVENT_READ)
        return not selector.select(0)
