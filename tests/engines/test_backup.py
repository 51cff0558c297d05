"""Backups, and a SQLite file that is copied or replaced while it is in use."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from omni_recall.backends.engine import Changes, Filter
from omni_recall.errors import ConflictError, InputError, MissingStoreError
from omni_recall.records import Store
from omni_recall.storage.batch import put
from tests.conftest import PERSISTENT, on
from tests.helpers import configure, contents, exported, files_holding, lines, wait_until
from tests.released import stores
from tests.shell import ROOT, clean_environment

KEYWORDS_ONLY = {"OMNI_RECALL_PROVIDER": "none"}
DYING = """
import os, signal, sys, omni_recall
from omni_recall.storage import copying
def dying(source, least=0, resize=False, pages=copying.pages):
    yield from pages(source, least, resize)
    if least:
        os.kill(os.getpid(), signal.SIGKILL)
copying.pages = dying
omni_recall.open().restore(sys.argv[1])
"""


@on(*PERSISTENT)
def test_a_backup_restores_everything_without_embedding(open_memory, variables, service, tmp_path):
    variables |= service.variables | stores.KEY
    memory = open_memory(**variables)
    port = memory.sync("The port is 8080")["id"]
    memory.forget(memory.sync("The cat is Tom")["id"]), memory.sync_vault("K", "v")
    memory.forget(purged := memory.sync("Gone")["id"], purge=True), memory.fetch("port")
    path = Path(memory.backup()["path"])
    before = exported(memory)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and before[port]["uses"] == 1
    memory.update(port, "The port is 9090"), memory.sync("A mistake"), memory.sync_vault("K", "w")
    later, sent, data = exported(memory), len(service.requests), path.read_bytes()
    other = open_memory(tmp_path / "other", **service.variables, **stores.KEY)
    report = memory.restore(path)
    other.restore(path)
    assert exported(memory) == exported(other) == before and path.read_bytes() == data
    assert len(service.requests) == sent and not other._workspace.engine.facts().unembedded
    assert other._workspace.engine.tombstones([purged]) and memory.fetch_vault("K") == "v"
    assert (report["rows"], report["replaced"]) == (3, 4)
    memory.restore(report["kept"])
    assert exported(memory) == later


@on(*PERSISTENT)
def test_a_restore_outranks_a_running_client_and_survives_a_kill(open_memory, variables, home):
    memory, running = (open_memory(**variables, **KEYWORDS_ONLY) for _ in range(2))
    memory.sync("Old fact")
    path = memory.backup()["path"]
    memory.sync("A mistake")
    environment = clean_environment(OMNI_RECALL_HOME=home, **variables)
    killed = subprocess.run([sys.executable, "-c", DYING, path], env=environment, cwd=ROOT)
    assert killed.returncode == -signal.SIGKILL
    assert contents(running.fetch()) == ["A mistake", "Old fact"]
    stale = running._workspace.read(Filter(Store.MEMORIES))[-1]
    memory.restore(path)
    for _ in range(2):
        with pytest.raises(ConflictError):
            running._workspace.engine.commit(Changes([put(replace(stale, content="Stale"))]))
    assert contents(running.fetch()) == ["Old fact"]
    assert not list(home.glob("data/backups/.omni-*"))


def test_what_is_no_backup_is_refused(open_memory, home, tmp_path):
    memory = open_memory(**KEYWORDS_ONLY)
    memory.sync("Kept")
    good = Path(memory.backup()["path"]).read_bytes()
    with closing(sqlite3.connect(tmp_path / "foreign.db")) as db:
        db.execute("create table other (a)")
    for data, cause in (
        (good[: len(good) // 2], "damaged"),
        (good[:60] + (99).to_bytes(4) + good[64:], "newer omni-recall"),
        ((tmp_path / "foreign.db").read_bytes(), "no omni-recall store"),
        (lines("x"), "omni-recall import"),
        (b"", "not a SQLite database"),
    ):
        (tmp_path / "file").write_bytes(data)
        with pytest.raises(InputError, match=cause):
            memory.restore("file")
        assert (tmp_path / "file").read_bytes() == data
    for call in (memory.backup, memory.restore):
        with pytest.raises(InputError, match="store itself"):
            call(home / "data/memory.db")
    assert contents(memory.fetch()) == ["Kept"]


@on("postgres")
def test_a_released_file_restores(open_memory, variables, tmp_path):
    stores.restore(tmp_path / "old", {"OMNI_RECALL_BACKEND": "sqlite"})
    memory = open_memory(**variables, **stores.KEY, **KEYWORDS_ONLY)
    report = memory.restore("old/data/memory.db")
    assert report["rows"] == len(stores.released_export("sqlite").splitlines())
    assert memory.vault_values() == {"DEPLOY_TOKEN": "second value"}


def test_a_damaged_store_is_restored_kept_and_purged(open_memory, home):
    memory = open_memory(**KEYWORDS_ONLY)
    secret = memory.sync("The door code is Quokka77")["id"]
    memory.sync("The ferry leaves at noon")
    path = memory.backup()["path"]
    with (home / "data/memory.db").open("r+b") as file:
        file.write(b"garbage" * 100)
    kept = Path(memory.restore(path)["kept"])
    assert kept.read_bytes().startswith(b"garbage") and len(memory.fetch()) == 2
    memory.forget(secret, purge=True)
    assert files_holding(home, ["uokka77"]) == set() and b"ferry leaves" in kept.read_bytes()


def test_a_row_that_only_a_backup_holds_can_be_purged(open_memory, home):
    memory = open_memory(**KEYWORDS_ONLY)
    empty = memory.backup()["path"]
    secret = memory.sync("The door code is quokka77")["id"]
    memory.restore(empty)
    assert memory.forget(secret, purge=True) == [secret]
    assert files_holding(home, ["quokka77"]) == set()


@pytest.mark.parametrize("put_back", [shutil.copyfile, os.replace])
@pytest.mark.parametrize("later_rows", [0, 600])
def test_the_file_can_be_copied_and_replaced_at_once(
    open_memory, open_shell, service, home, tmp_path, put_back, later_rows
):
    file, service.dimensions = home / "data/memory.db", 32
    memory, shell = open_memory(**service.variables), open_shell(**service.variables)
    old = memory.sync("Old fact")["id"]
    subprocess.run(["cp", file, tmp_path / "copy.db"], check=True)
    memory.forget(old, purge=True)
    memory.import_file(lines("A mistake", *(f"note {n}" for n in range(later_rows))))
    assert shell.json("fetch", "A mistake") and memory.fetch("A mistake")
    put_back(tmp_path / "copy.db", file)
    memory.sync("After")
    for found in (
        memory.fetch("Old fact", threshold=0),
        shell.json("fetch", "Old fact", "none", "9", "none", "0"),
    ):
        assert contents(found) == ["Old fact", "After"] and found[0]["similarity"] >= 0.9
    wait_until(lambda: not Path(f"{file}-wal").exists())
    with closing(sqlite3.connect(file)) as db:
        assert db.execute("pragma integrity_check").fetchall() == [("ok",)]


def test_rest_and_other_writers_keep_the_vectors_in_memory(open_memory, home):
    memory, other = open_memory(**KEYWORDS_ONLY), open_memory(**KEYWORDS_ONLY)
    memory.sync("First")
    generation = memory._workspace.engine.generation
    other.sync("Second")
    wait_until(lambda: not (home / "data/memory.db-wal").exists())
    assert len(memory.fetch()) == 2 and memory._workspace.engine.generation is generation


@on("sqlite", "markdown")
@pytest.mark.parametrize("mount_point", [False, True])
def test_a_store_that_has_gone_is_an_error(open_memory, backend, home, tmp_path, mount_point):
    drive, away = tmp_path / "usb", tmp_path / "away"
    configure(home, f'[memory]\nbackend = "{backend}"\n[memory.{backend}]\npath = "{drive}/m"')
    running = open_memory(**KEYWORDS_ONLY)
    running.sync("The cat is Tom")
    drive.rename(away)
    if mount_point:
        (drive / "m" if backend == "markdown" else drive).mkdir(parents=True)
    for memory in (running, open_memory(**KEYWORDS_ONLY)):
        for call in (memory.fetch, memory.init, lambda memory=memory: memory.sync("More")):
            with pytest.raises(MissingStoreError, match="To start afresh, delete"):
                call()
        assert [check.name for check in memory.check() if not check.ok] == ["database"]
    assert not any(path.is_file() for path in drive.rglob("*"))
    shutil.rmtree(drive, ignore_errors=True)
    away.rename(drive)
    assert contents(running.fetch("cat")) == ["The cat is Tom"]
    shutil.rmtree(drive), shutil.rmtree(home / "data")
    assert running.fetch() == []
