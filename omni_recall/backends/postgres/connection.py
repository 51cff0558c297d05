"""Reaches the server: TLS, timeouts, reconnection, and errors that give away no secret."""

import math
import re
import selectors
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import orjson
import psycopg2
from psycopg2 import errors, extensions

from omni_recall.backends.pool import QUEUE_SECONDS, NoRoomError, Pool
from omni_recall.backends.postgres.options import connection_options, is_remote
from omni_recall.errors import ConflictError, ReadOnlyError, RecallError, StorageError

# A refused connection has no error code. These are the words of Postgres, pgbouncer and Supavisor.
_NO_ROOM = re.compile(
    "too many (clients|connections)|remaining connection slots|no more connections allowed"
    "|max client(s| connections) reached",
    re.IGNORECASE,
)
# Whether the server, the role or the database has fewer than three connections to spare.
_CROWDED = """select bool_or(allowed >= 0 and allowed - used < 3) from (
  select current_setting('max_connections')::int
      - current_setting('superuser_reserved_connections')::int,
    (select count(*) from pg_stat_activity where datid is not null)
  union all select rolconnlimit, (select count(*) from pg_stat_activity where usesysid = r.oid)
    from pg_roles r where rolname = session_user
  union all select datconnlimit, (select count(*) from pg_stat_activity where datid = d.oid)
    from pg_database d where datname = current_database()) limits (allowed, used)"""
_TURN_SECONDS = 2.0  # how long a busy process holds a connection to a crowded server
_PAUSE_SECONDS = 0.3  # and how long it then leaves to those who wait
_SPARE_SECONDS = 2.0  # how long all but the last connection used stay idle
_RECHECK_SECONDS = 10.0
_IDLE_SECONDS = 600.0
READ_ONLY_FIX = "Connect to the primary server, and check default_transaction_read_only"
_JSON_OID = 114
_JSON = extensions.new_type((_JSON_OID,), "JSON", lambda text, _: text and orjson.loads(text))


class MissingSchemaError(ConflictError):
    """The tables are not there, or no longer."""


class _DroppedError(StorageError):
    pass


class _Connection(extensions.connection):
    opened = checked = 0.0
    crowded = False

    def check_for_room(self) -> None:
        self.checked = time.monotonic()
        # A role may be barred from these views; a broken connection shows at its next use.
        with suppress(psycopg2.Error), self.cursor() as cursor:
            cursor.execute(_CROWDED)
            self.crowded = cursor.fetchone() == (True,)


class Server:
    def __init__(
        self, url: str, password: str | None, variables: Mapping[str, str] | None = None
    ) -> None:
        self._options = options = connection_options(url, password, variables)
        host = options.get("host") or options.get("hostaddr") or "localhost"
        self.location = (
            f"postgresql://{host}:{options.get('port', 5432)}/{options.get('dbname', '')}"
        )
        self.remote = is_remote(options)
        self._pool = Pool(self._connect, size=8, usable=self._usable, keep=self._keep)
        self._last_used: _Connection | None = None
        self._refused_at = self._paused_until = -math.inf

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
            self._last_used = connection
            try:
                with connection.cursor() as cursor:
                    cursor.execute(sql, parameters)
                    return cursor.fetchone() if cursor.description else None
            except psycopg2.Error as error:
                raise self._explained(error, bool(connection.closed)) from None

    def _connect(self) -> _Connection:
        time.sleep(max(0, self._paused_until - time.monotonic()))
        try:
            dsn = extensions.make_dsn(**self._options)
            connection = psycopg2.connect(dsn, connection_factory=_Connection)
        except psycopg2.Error as error:
            cause = str(error).strip().splitlines()[0].rpartition("failed: ")[2]
            if _NO_ROOM.search(str(error)):
                self._refused_at = time.monotonic()
                raise NoRoomError(
                    f"{self.location} had no connection to spare for {QUEUE_SECONDS} seconds: "
                    f"{cause}. Close other clients, raise the limit, or put a pooler in front."
                ) from None
            raise StorageError(
                f"Cannot connect to {self.location}: {cause}. "
                "Check OMNI_RECALL_DB_URL, the password, and that the server is up."
            ) from None
        connection.autocommit = True
        connection.opened = time.monotonic()
        extensions.register_type(_JSON, connection)
        connection.check_for_room()
        return connection

    def _is_crowded(self, connection: _Connection) -> bool:
        return connection.crowded or time.monotonic() - self._refused_at < _RECHECK_SECONDS

    def _usable(self, connection: _Connection) -> bool:
        now = time.monotonic()
        if self._is_crowded(connection) and now - connection.opened > _TURN_SECONDS:
            self._paused_until = now + _PAUSE_SECONDS
            return False
        return _still_open(connection)

    def _keep(self, connection: _Connection, idle_seconds: float) -> bool:
        """One stays open while the server has room, since connecting takes several round trips."""
        if idle_seconds > (_IDLE_SECONDS if connection is self._last_used else _SPARE_SECONDS):
            return False
        if min(idle_seconds, time.monotonic() - connection.checked) > _RECHECK_SECONDS:
            connection.check_for_room()
        return not connection.closed and not self._is_crowded(connection)

    def _explained(self, error: psycopg2.Error, dropped: bool) -> RecallError:
        if dropped:
            return _DroppedError(f"The connection to {self.location} broke.")
        if isinstance(error, errors.SerializationFailure | errors.DeadlockDetected):
            return ConflictError("Another writer got there first.")
        # Only the primary message: the detail and context quote rows and statements.
        cause = (error.diag.message_primary or type(error).__name__)[:200]
        if isinstance(error, errors.UndefinedTable | errors.UndefinedFunction):
            return MissingSchemaError(f"{self.location}: {cause}. Run `omni-recall init`.")
        if isinstance(error, errors.ReadOnlySqlTransaction):
            return ReadOnlyError(f"{self.location} is read-only: {cause}. {READ_ONLY_FIX}.")
        kind, fix = StorageError, "Run `omni-recall doctor`"
        if '"vector"' in cause:
            fix = "Install pgvector and have an administrator run `create extension vector`"
        elif isinstance(error, errors.InsufficientPrivilege):
            kind = ReadOnlyError
            fix = "Connect as the tables' owner, who must be able to create in schema public"
        return kind(f"{self.location} refused: {cause}. {fix}.")


def _still_open(connection: extensions.connection) -> bool:
    """An idle connection has something to read only when the server has ended it."""
    if connection.closed:
        return False
    with selectors.DefaultSelector() as selector:
        selector.register(connection, selectors.EVENT_READ)
        return not selector.select(0)
