"""The Markdown engine: reads changed files before a call, and writes them with each commit."""

import os
import platform
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from omni_recall.backends.candidates import Candidates, Probe
from omni_recall.backends.engine import Changes, Contents, Facts, Filter, Read, Tally, Use
from omni_recall.backends.markdown.blocks import Edit
from omni_recall.backends.markdown.bullets import to_bullet
from omni_recall.backends.markdown.copies import NO_ROW, tombstone_keys
from omni_recall.backends.markdown.index import Index, IndexedBullet, IndexedFiles
from omni_recall.backends.markdown.journal import Journal
from omni_recall.backends.markdown.layout import place_of
from omni_recall.backends.markdown.loader import Loader
from omni_recall.backends.markdown.marker import FORMAT, MARKER, Marker, marker_text, read_marker
from omni_recall.backends.markdown.planner import EditPlanner
from omni_recall.backends.markdown.scanner import Scan, Scanner
from omni_recall.backends.markdown.tombstones import SALT, deletion_key
from omni_recall.backends.migrations import Migration, rewritten
from omni_recall.backends.salts import DELETED
from omni_recall.backends.sqlite.file import BUSY_SECONDS
from omni_recall.errors import DamagedStoreError, MissingStoreError, ReadOnlyError, StorageError
from omni_recall.feedback import Listener, current_listener, notice
from omni_recall.files import is_writable, private_folder, storage_error
from omni_recall.records import Record, Store, digest

_MOST_NOTICES = 5
_STALE = "stale"  # in place of a digest: the file is to be read again
_NO_FILES = IndexedFiles(None, {}, {})


class MarkdownEngine:
    remote = False
    single_file = None

    def __init__(self, folder: Path, data_folder: Path) -> None:
        self._root = folder.resolve()
        own = data_folder.resolve() / f"markdown-{digest(str(self._root))[:16]}"
        # Each installation adds to files of its own, so that their additions merge in git.
        self._writer = digest(f"{platform.node()}\n{own}")[:6]
        temporary = f".omni-{self._writer}.tmp"
        self._scanner = Scanner(self._root, temporary)
        self._journal = Journal(self._root, own.with_suffix(".journal"), temporary)
        self._lock_path = own.with_suffix(".lock")
        self._file_lock = FileLock(self._lock_path, BUSY_SECONDS, mode=0o600)
        self._thread_lock = threading.Lock()
        self._index_path = own / "index.db"
        self._index = Index(self._index_path)
        self._inode: int | None = None  # of the index, once it has been synced with the files
        self._private_index: Index | None = None
        self._files = _NO_FILES
        self._accepted_marker: str | None = None  # its digest, once found to be of this format
        self._reported: tuple[Listener, list[str]] | None = None

    @property
    def location(self) -> str:
        return str(self._root)

    @property
    def format(self) -> int:
        return FORMAT.version

    @property
    def generation(self) -> object:
        return self._index.generation

    def facts(self) -> Facts:
        with suppress(DamagedStoreError):
            return self._synced_index().facts()
        with self._locked():
            self._index_path.unlink(missing_ok=True)
        return self._synced_index().facts()

    def meta(self, key: str) -> str | None:
        return self._open_index().meta(key)

    def read(self, *reads: Read) -> list[list[Record]]:
        return self._open_index().read(*reads)

    def survey(self, documents: Read, *reads: Read) -> tuple[list[str], list[list[Record]]]:
        return self._open_index().survey(documents, *reads)

    def versions(self, store: Store) -> dict[str, int]:
        return self._open_index().versions(store)

    def tallies(self, where: Filter, sizes: bool = False) -> list[Tally]:
        return self._open_index().tallies(where, sizes)

    def tombstones(self, keys: Sequence[str]) -> set[str]:
        return self._open_index().tombstones(keys)

    def candidates(self, searches: Sequence[tuple[Filter, Probe]]) -> list[Candidates]:
        return self._open_index().candidates(searches)

    def record_uses(self, uses: Mapping[str, Use]) -> None:
        if self._index_is_open():
            self._index.record_uses(uses)

    def commit(self, changes: Changes) -> None:
        with self._locked():
            # An edit by hand since the caller's read raises that row's version here.
            self._sync_index()
            index = self._index
            with index.transaction(write=True):
                changes, ids = self._with_changed_bullets(changes)
                changes = index.hashed(_with_deletions_recorded(changes, ids))
                hashes = [*changes.hashes, *changes.lifted_hashes]
                recorded = index.recorded_hashes(hashes)
                index.commit(replace(changes, scrub=False))
                toggled = recorded ^ index.recorded_hashes(hashes)
                if rekeyed := "key" in changes.meta:
                    self._require_readable_secrets()
                erased = index.bullets("uid", [NO_ROW]) if changes.scrub else []
                if ids or rekeyed or toggled or erased:
                    self._write(ids, rekeyed, toggled, erased)
            if changes.scrub:
                index.commit(Changes(scrub=True))  # the log clears only outside a transaction

    def require_intact(self) -> None:
        """A damaged index is built again by `facts`."""

    def require_writable(self, vectors_only: bool = False) -> None:
        for path in [self._lock_path] if vectors_only else [self._root, self._lock_path]:
            if not is_writable(path):
                raise ReadOnlyError(f"Cannot write {path}: it is read-only. Make it writable.")
        self._index.require_writable()

    @contextmanager
    def contents(self) -> Iterator[Contents]:
        pending: Sequence[Migration] = ()
        try:
            index = self._synced_index()
        except ReadOnlyError:
            index, pending = self._index_in_memory()
        with index.contents() as found:
            yield found._replace(upgraded=partial(rewritten, pending=pending))

    def replace(self, pages: Callable[[Contents], Iterable[Changes]]) -> None:
        with self._locked():
            self._sync_index()
            index = self._index
            with index.transaction(write=True):
                before, recorded = index.all_records(), index.all_tombstones()
                index.replace(pages)
                after = index.all_records()
                ids = {uid for uid in {*before, *after} if _differ(before.get(uid), after.get(uid))}
                own = [key for key in recorded if key.startswith((DELETED, SALT))]
                index.commit(Changes(hashes=own))
                present = set(map(deletion_key, after.values()))
                deleted = set(map(deletion_key, before.values())) - present
                index.commit(index.hashed(Changes(tombstones=[*deleted], lifted=[*present])))
                self._write(ids, with_marker=True, tombstones=recorded ^ index.all_tombstones())

    @contextmanager
    def upgrading(self) -> Iterator[None]:
        """Not one transaction with the block, which only indexes and so changes no file."""
        with self._locked():
            self._sync_index()
            if MARKER not in self._files.digests:
                self._write(set(), with_marker=True)
        yield

    def snapshot(self) -> AbstractContextManager[object]:
        return self._open_index().snapshot()

    def optimize(self) -> None:
        self._open_index().optimize()

    def size_in_bytes(self) -> int:
        size = 0
        for path in self._scanner.scan().digests:
            with suppress(FileNotFoundError):
                size += os.path.getsize(self._root / path)
        return size

    def close(self) -> None:
        self._index.close()

    def _open_index(self) -> Index:
        return self._index if self._index_is_open() else self._synced_index()

    def _synced_index(self) -> Index:
        scan = self._scanner.scan()
        if not (self._index_is_open() and self._matches(scan)):
            try:
                with self._locked():
                    scan = self._sync_index()
            except ReadOnlyError:
                if not self._open_if_current(scan):
                    raise
        self._report_problems(scan)
        return self._index

    def _open_if_current(self, scan: Scan) -> bool:
        """An index that says what the files do can be read without the lock."""
        with self._thread_lock:
            if self._read_marker(scan).pending or not os.path.exists(self._index_path):
                return False
            self._inode, self._accepted_marker = None, scan.digests.get(MARKER)
            if current := self._matches(scan):
                self._inode = self._index_path.stat().st_ino
            return current

    def _index_in_memory(self) -> tuple[Index, Sequence[Migration]]:
        """For when the one on disk cannot be brought up to the files, or they up to this format."""
        with self._thread_lock:
            if (index := self._private_index) is None:
                index = Index(None)
                if os.path.exists(self._index_path):
                    index.load(self._index)  # for its vectors and use counts
                self._private_index = index
            scan = self._scanner.scan()
            marker = self._read_marker(scan)
            self._load(index, index.files(_NO_FILES), scan, marker)
        self._files = index.files(self._files)
        self._report_problems(scan)
        return index, marker.pending

    def _index_is_open(self) -> bool:
        """False until the first sync, and once the index's file is deleted or replaced."""
        try:
            return os.stat(self._index_path).st_ino == self._inode
        except OSError:
            return False

    def _matches(self, scan: Scan) -> bool:
        # An index that matches the files proves nothing, if a newer release has brought it there.
        if scan.digests.get(MARKER) != self._accepted_marker:
            return False
        self._files = indexed = self._index.files(self._files)
        return scan.digests == indexed.digests and not self._journal.unfinished

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with self._thread_lock:
                private_folder(self._lock_path.parent)
                with self._file_lock.acquire(poll_interval=0.003):
                    yield
        except Timeout:
            raise StorageError(
                f"Another omni-recall has held {self._root} for {BUSY_SECONDS} seconds. "
                "Let it finish, or end it."
            ) from None
        except OSError as error:
            raise storage_error(
                error,
                f"Cannot use {self._lock_path.parent}: {error.strerror}. "
                "Make it writable, or set MEMO_DIR to another folder.",
            ) from None

    def _sync_index(self) -> Scan:
        """Brings the index up to the files, and the files up to this format. Needs the lock."""
        scan = self._scanner.scan()
        if self._index_is_open() and self._matches(scan) and not scan.leftovers:
            return scan
        marker = self._read_marker(scan)
        index = self._index if self._index_is_open() else self._reopen()
        if scan.leftovers or self._journal.unfinished:
            self._require_folder(index.files(self._files), scan)
            self._journal.finish(scan.leftovers)
            scan = self._scanner.scan()
            marker = self._read_marker(scan)
        indexed = index.files(self._files)
        inode = self._index_path.stat().st_ino
        self._load(index, indexed, scan, marker)
        self._index, self._inode = index, inode
        self._files = index.files(self._files)
        if marker.pending:
            self.require_writable()
            # The journal writes the rewritten bullets and the new marker as one.
            with index.transaction(write=True):
                self._write(index.migrate(marker.pending), with_marker=True)
            return self._sync_index()
        self._accepted_marker = scan.digests.get(MARKER)
        return scan

    def _load(self, index: Index, indexed: IndexedFiles, scan: Scan, marker: Marker) -> None:
        self._require_folder(indexed, scan)
        known, found = indexed.digests, scan.digests
        paths = known.keys() | found.keys()
        changed = {path: found.get(path) for path in paths if known.get(path) != found.get(path)}
        if changed:
            with index.transaction(write=True):
                index.set_meta("key", marker.key)
                Loader(self._root, index).run(changed)

    def _require_folder(self, indexed: IndexedFiles, scan: Scan) -> None:
        """When every file goes at once, the drive has gone, unless git has changed the branch."""
        known, found = indexed.digests, scan.digests
        if not known or MARKER in found or not known.keys().isdisjoint(found):
            return
        renamed = found and MARKER not in known  # in a folder that was only ever written by hand
        if not renamed and not os.path.exists(self._root / ".git"):
            raise MissingStoreError(
                f"{self._root} held your memories, and is now missing or empty. Mount its drive, "
                "put it back, or correct the path in [memory.markdown]. To start afresh, delete "
                f"{self._index_path.parent}."
            )

    def _read_marker(self, scan: Scan) -> Marker:
        return read_marker(self._root) if MARKER in scan.digests else Marker()

    def _reopen(self) -> Index:
        self._inode = None
        self._index.close()
        if not self._index_path.exists():
            for suffix in ("-wal", "-shm"):  # other processes may still hold the old ones
                Path(f"{self._index_path}{suffix}").unlink(missing_ok=True)
        return Index(self._index_path)

    def _with_changed_bullets(self, changes: Changes) -> tuple[Changes, set[str]]:
        """Also returns the ids whose bullets change: not those only indexed or embedded."""
        index, ids, puts = self._index, {record.id for record in changes.deletes}, []
        stored = index.records(put.record.id for put in changes.puts if put.record.version)
        fresh = index.records(stored, only="unindexed")
        commented = {bullet.uid for bullet in index.bullets("uid", fresh) if bullet.number}
        for put in changes.puts:
            record, old = put.record, stored.get(put.record.id)
            if old and old.id in fresh:
                # Indexing dates a row's arrival, but one with a comment has been here all along.
                record = replace(record, arrived_at=old.arrived_at)
                if old.kind_pending:  # deciding it is part of indexing
                    old = replace(old, kind=record.kind, kind_pending=False)
            if _differ(old, record):
                ids.add(record.id)
            elif record.id in commented:
                put = put._replace(record=record)
            puts.append(put)
        return replace(changes, puts=puts), ids

    def _require_readable_secrets(self) -> None:
        for path, problem in self._files.problems.items():
            if (store := place_of(path).store) and store.encrypted:
                raise StorageError(f"The key cannot change yet. {problem}")

    def _write(
        self,
        ids: set[str],
        with_marker: bool,
        tombstones: Collection[str] = (),
        erased: Sequence[IndexedBullet] = (),
    ) -> None:
        index, indexed = self._index, self._files
        planner = EditPlanner(self._root, self._writer, index, indexed)
        planner.remove(erased)
        if tombstones:
            planner.add_tombstones(tombstones)
        edits = planner.edits(ids)
        if with_marker or MARKER not in indexed.digests:
            edits[MARKER] = [Edit(None, marker_text(index.meta("key")))]
        files = []
        for path, (before, after) in self._journal.write(edits).items():
            # Only after a plain addition is it certain, without reading it, what a file holds.
            was_indexed = before == indexed.digests.get(path)
            only_added = not any(edit.old for edit in edits[path])
            files.append((path, after if was_indexed and only_added else _STALE, None))
        index.record_files(files)

    def _report_problems(self, scan: Scan) -> None:
        """Once to each caller, though a call scans the files several times."""
        problems = [*self._files.problems.values()]
        problems += (
            f"{str(self._root / path)!r} is a link or has a garbled name, and is not read."
            for path in scan.skipped
        )
        reported = (current_listener(), problems) if problems else None
        if reported != self._reported:
            self._reported = reported
            for problem in problems[:_MOST_NOTICES]:
                notice(problem)


def _differ(old: Record | None, new: Record | None) -> bool:
    return not (old and new) or (old != new and to_bullet(old, 0) != to_bullet(new, 0))


def _with_deletions_recorded(changes: Changes, ids: set[str]) -> Changes:
    """So that an old copy of a file brings no deleted bullet back, and no written one is lost."""
    purged = set(changes.tombstones)
    deleted = [deletion_key(record) for record in changes.deletes if record.id not in purged]
    written = (put.record for put in changes.puts if put.record.id in ids)
    lifted = [key for record in written for key in tombstone_keys(record)]
    return replace(
        changes, tombstones=[*changes.tombstones, *deleted], lifted=[*changes.lifted, *lifted]
    )
