"""Backups. Whatever the back end, one is a SQLite store, so it restores anywhere as it is."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from omni_recall.backends.engine import Changes, Contents
from omni_recall.backends.sqlite.engine import SqliteEngine
from omni_recall.backends.sqlite.file import side_file
from omni_recall.backends.sqlite.schema import FORMAT
from omni_recall.config.settings import Settings
from omni_recall.errors import DamagedStoreError, InputError, MissingStoreError, StorageError
from omni_recall.feedback import notice
from omni_recall.files import flush_folder, private_folder, reading
from omni_recall.results import BackupReport, RestoreReport
from omni_recall.storage import backups, copying
from omni_recall.storage.encrypted_rows import encrypt_plain_rows
from omni_recall.storage.indexing import index_new_rows
from omni_recall.storage.workspace import Workspace, retrying

_VERSIONS_START = 1_700_000_000  # seconds since then fit Postgres's integers


def backup(workspace: Workspace, target: Path | None) -> BackupReport:
    folder = workspace.settings.storage.backups
    if target:
        _require_free(target, workspace.settings)
    workspace.uses.flush()
    encrypt_plain_rows(workspace)
    own = target is None or target.resolve().is_relative_to(folder.resolve())
    with backups.locked(folder) if own else nullcontext(), workspace.engine.contents() as found:
        target = target or backups.dated_name(folder, "memory", workspace.clock())
        _write(found, target)
        return BackupReport(path=str(target), rows=len(copying.versions(found)))


def restore(workspace: Workspace, file: Path) -> RestoreReport:
    storage, engine = workspace.settings.storage, workspace.source
    if storage.path and _same_file(file, storage.path):
        raise InputError(f"{file} is the store itself. Name a backup of it.")
    with backups.locked(storage.backups), _checked_copy(workspace, file) as wanted:
        rows = total = len(copying.versions(wanted))
        if not workspace.may_hold_conversations:
            wanted = wanted._replace(rows=copying.WithoutCaptured(wanted.rows))
            rows = len(copying.versions(wanted))
        report = RestoreReport(location=engine.location, rows=rows, replaced=None, kept=None)
        if rows < total:
            report["left_out"] = total - rows
        try:
            retrying(lambda: _replace_rows(workspace, wanted, report))
        except DamagedStoreError, MissingStoreError:
            # Without its folder, the file's drive is more likely unmounted than lost.
            if not (engine.single_file and engine.single_file.parent.is_dir()):
                raise
            _replace_file(workspace, engine.single_file.resolve(), wanted, report)
    workspace.engine = engine
    engine.optimize()
    return report


def _replace_rows(workspace: Workspace, wanted: Contents, report: RestoreReport) -> None:
    engine = workspace.source

    def keep_present(present: Contents) -> Iterable[Changes]:
        versions = copying.versions(present)
        kept = backups.dated_name(workspace.settings.storage.backups, "replaced", workspace.clock())
        _write(present, kept)
        report["replaced"], report["kept"] = len(versions), str(kept)
        notice(f"Replacing all that {engine.location} holds. It is kept in {kept}.")
        # Above any version that a running client has read, so that none writes over these rows.
        least = max(int(time.time()) - _VERSIONS_START, max(versions.values(), default=0) + 1)
        return copying.pages(wanted, least, present.meta.get("space") != wanted.meta.get("space"))

    engine.require_intact()
    engine.facts()
    engine.require_writable()
    workspace.uses.flush()
    encrypt_plain_rows(workspace.on(engine))
    engine.replace(keep_present)


def _replace_file(
    workspace: Workspace, path: Path, wanted: Contents, report: RestoreReport
) -> None:
    """For a SQLite store that cannot be read. The damaged file is kept as it is."""
    workspace.source.close()
    if path.exists():
        folder = workspace.settings.storage.backups
        kept = backups.dated_name(folder, backups.DAMAGED, workspace.clock())
        for suffix in ("", "-wal"):
            if (part := side_file(path, suffix)).exists():
                with backups.draft(folder) as draft:
                    shutil.copyfile(part, draft)
                    with draft.open("r+b") as written:
                        os.fsync(written.fileno())
                    os.replace(draft, side_file(kept, suffix))
        flush_folder(folder)
        report["replaced"], report["kept"] = None, str(kept)
        notice(f"Replacing {path}, which is damaged. It is kept in {kept}.")
    _write(wanted, path)


def _write(source: Contents, target: Path) -> None:
    """Whole or not at all."""
    target = target.resolve()
    try:
        with backups.draft(private_folder(target.parent)) as draft:
            with closing(SqliteEngine(draft)) as engine:
                engine.replace(lambda _: copying.pages(source))
            if side_file(draft, "-wal").exists():  # closing could not empty it into the file
                raise StorageError(f"Cannot write {target}. Check that the disk has room.")
            for suffix in backups.SIDE_FILES:  # SQLite would apply an old log to the new file
                side_file(target, suffix).unlink(missing_ok=True)
            os.replace(draft, target)
        flush_folder(target.parent)
    except OSError as error:
        raise StorageError(f"Cannot write {target}: {error.strerror}. Name another file.") from None


def _require_free(target: Path, settings: Settings) -> None:
    taken = [settings.key_file, settings.config_folder / "config.toml"]
    if store := settings.storage.path:
        taken += (side_file(store, suffix) for suffix in ("", *backups.SIDE_FILES))
        taken += settings.storage.data_folder.glob("markdown-*/index.db*")
    in_notes = store and target.exists() and target.resolve().is_relative_to(store.resolve())
    if in_notes or any(_same_file(target, path) for path in taken):
        raise InputError(f"{target} is part of the store itself. Name another file.")
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is not a regular file. Name a file.")


def _same_file(one: Path, other: Path) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return one.samefile(other)
    return one.resolve() == other.resolve()


@contextmanager
def _checked_copy(workspace: Workspace, file: Path) -> Iterator[Contents]:
    """A copy, because opening a database may upgrade it or empty its log."""
    with backups.draft(workspace.settings.storage.backups) as draft:
        _copy_database(file, draft)
        with closing(SqliteEngine(draft)) as copy:
            try:
                copy.require_intact()
                if not (version := copy.stored_format()):
                    raise InputError(
                        f"{file} holds no omni-recall store. If it is a copy of memory.db, put "
                        "the -wal file that was copied with it beside it. Nothing was changed."
                    )
            except DamagedStoreError:
                raise InputError(
                    f"{file} is damaged or cut short. Nothing was changed; use another backup."
                ) from None
            FORMAT.pending(version, str(file), InputError)
            encrypt_plain_rows(workspace.on(copy))
            index_new_rows(workspace.on(copy))  # which also finishes an upgrade
            with copy.contents() as found:
                yield found


def _copy_database(file: Path, draft: Path) -> None:
    with reading(file):
        source = file.open("rb")
    with source, draft.open("wb") as copy:
        start = source.read(len(backups.SQLITE_HEADER))
        if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")):
            raise InputError(
                f"{file} is JSON, not a backup. Add its rows with `omni-recall import`."
            )
        if start != backups.SQLITE_HEADER:
            raise InputError(
                f"{file} is not a SQLite database, or is damaged. Name a file that `backup` wrote."
            )
        copy.write(start)
        shutil.copyfileobj(source, copy)
    if (log := side_file(file, "-wal")).is_file():
        side_file(draft, "-wal").touch(0o600)
        shutil.copyfile(log, side_file(draft, "-wal"))
