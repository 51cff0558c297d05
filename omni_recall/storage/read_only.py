"""Reads a store that needs an upgrade, indexing or a capsule opened, but cannot be written."""

import threading
import time
from collections.abc import Callable

from omni_recall.backends.engine import Changes, Contents, Engine, Filter, Read
from omni_recall.backends.sqlite.engine import SqliteEngine
from omni_recall.errors import ReadOnlyError
from omni_recall.records import ENCRYPTED_STORES, SEARCHABLE_STORES
from omni_recall.storage import copying


class Copy(SqliteEngine):
    """The store's rows in this process's memory. Writes are refused as the store refuses them."""

    def __init__(self, source: Engine, found: Contents) -> None:
        super().__init__(None)
        self._source = source
        self.refusal: str | None = None  # until it is set, the copy can be brought up to date
        self.remote = source.remote
        # No version repeats an earlier copy's, whose rows a caller may have cached.
        super().replace(lambda _: copying.pages(found, time.time_ns()))
        with self.transaction(write=True) as db:
            for store in SEARCHABLE_STORES:  # indexing decides their kind
                db.execute(f"update {store} set terms = null where kind is null")
            for store in ENCRYPTED_STORES:
                (plain,) = found.rows.read(Read(Filter(store, None, only="unindexed")))
                unmark = f"update {store} set terms = null where uid = ?"
                db.executemany(unmark, [(row.id,) for row in plain])

    @property
    def location(self) -> str:
        return self._source.location

    def size_in_bytes(self) -> int:
        return self._source.size_in_bytes()

    def require_writable(self, vectors_only: bool = False) -> None:
        if self.refusal:
            raise ReadOnlyError(self.refusal)

    def commit(self, changes: Changes) -> None:
        self.require_writable()
        super().commit(changes)


class Copier:
    """Keeps a copy for as long as the store stays as it was."""

    def __init__(self) -> None:
        self._copy: Copy | None = None
        self._state: object = None
        self._lock = threading.Lock()

    def copy(
        self,
        source: Engine,
        refusal: str,
        catch_up: Callable[[Engine], None],
        is_behind: Callable[[Engine], bool],
    ) -> Copy:
        with self._lock, source.contents() as found:
            state = copying.versions(found), found.meta, found.tombstones
            if self._copy is None or state != self._state or is_behind(self._copy):
                catch_up(copy := Copy(source, found))
                self._copy, self._state = copy, state
            self._copy.refusal = refusal
            return self._copy
