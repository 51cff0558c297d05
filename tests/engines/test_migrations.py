"""The runner, on released stores, with a next format that these tests register."""

import json
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from omni_recall.backends.markdown import index as markdown_index
from omni_recall.backends.migrations import Migration
from omni_recall.errors import EncryptionError, InputError, StorageError
from omni_recall.search import indexing
from tests.conftest import PERSISTENT, on
from tests.engines.next_format import FORMATS, moved, query, register, stored
from tests.helpers import contents, exported, lines
from tests.postgres_server import dump, new_database, run_sql
from tests.released.stores import released_export, restore
from tests.shell import ROOT, clean_environment

SCHEMA = (ROOT / "sql" / "schema.sql").read_text()
KEYWORDS_ONLY = {"OMNI_RECALL_PROVIDER": "none"}
# Four processes of three threads, forked after the imports and started together.
RACING = """
import multiprocessing, sys, omni_recall, omni_recall.api.memory
from concurrent.futures import ThreadPoolExecutor
from tests.engines.next_format import register
register(setattr, sys.argv[1], reindex=True)
forking = multiprocessing.get_context("fork")
start = forking.Barrier(4)
def call(process):
    with omni_recall.open() as memory, ThreadPoolExecutor(3) as threads:
        start.wait()
        assert all(threads.map(memory.fetch, ["staging port"] * 3))
with forking.Pool(4) as pool:
    pool.map(call, range(4), 1)
"""
# Dies with the SQL run and the memories rewritten, or between two of a folder's renames.
DYING = """
import os, signal, sys, omni_recall
from tests.engines.next_format import moved, register
def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)
def rename_once(source, target, rename=os.replace):
    rename(source, target)
    if str(target).endswith(".md"):
        die()
if sys.argv[2] == "renaming":
    os.replace = rename_once
    register(setattr, sys.argv[1])
else:
    register(setattr, sys.argv[1], lambda row: die() if row.store == "vault" else moved(row))
omni_recall.open().fetch()
"""


@pytest.fixture
def released(home, variables):
    return restore(home, variables) | KEYWORDS_ONLY


@pytest.fixture
def before(open_memory, released):
    """The rows, in the current format."""
    with open_memory(**released) as memory:
        return exported(memory)


def run(script, home, variables, *arguments):
    environment = clean_environment(OMNI_RECALL_HOME=home, **variables)
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=environment, cwd=ROOT, timeout=120).returncode


def assert_moved_once(before, after):
    def unchanging(row):
        return {name: row[name] for name in row.keys() - {"omni_recall", "uses", "used_at"}}

    assert any("document" in row for row in before.values())
    for uid, row in before.items():
        if "document" in row:
            row = row | {"document": f"moved:{row['document']}", "emotion": 0.25}
        assert unchanging(after[uid]) == unchanging(row)
    assert after.keys() == before.keys()


def schema_of(url):
    return dump(url, "--schema-only", "--no-owner")


@on(*PERSISTENT)
def test_first_use_migrates_and_keeps_vectors_and_strength(
    open_memory, home, backend, released, before, monkeypatch, clock
):
    def state():
        memory = open_memory(**released)
        clock.now = start
        vectors = "select embedding::text from memories order by seq"
        if backend != "postgres":
            vectors = "select * from memories_vectors"
        return exported(memory), memory.stats()["strength"], query(home, released, vectors)

    clock.advance(days=400)
    start = clock.now
    _, strength, vectors = state()
    register(monkeypatch.setattr, backend, reindex=True)
    monkeypatch.setattr(
        indexing, "terms", lambda text, terms=indexing.terms: [*terms(text), "zork"]
    )
    after, *kept = state()
    assert_moved_once(before, after)
    assert kept == [strength, vectors]
    assert [row.get("uses") for row in after.values()] == [r.get("uses") for r in before.values()]
    memory = open_memory(**released)
    assert memory.fetch("zork", threshold=0) and memory.fetch_profile("zork", threshold=0)
    assert ("schema", True, f"format {FORMATS[backend].version}") in memory.check()
    assert memory.vault_values() == {"DEPLOY_TOKEN": "second value"}


@on(*PERSISTENT)
def test_concurrent_callers_migrate_once(open_memory, home, backend, released, before, monkeypatch):
    assert run(RACING, home, released, backend) == 0
    register(monkeypatch.setattr, backend)
    assert_moved_once(before, exported(open_memory(**released)))


@pytest.mark.parametrize(
    ("backend", "moment"), [*((name, "rewriting") for name in PERSISTENT), ("markdown", "renaming")]
)
def test_a_killed_migration_is_undone_or_finished(
    open_memory, home, backend, moment, released, before, monkeypatch
):
    untouched = stored(home, released)
    assert run(DYING, home, released, backend, moment) == -signal.SIGKILL
    assert (stored(home, released) == untouched) == (moment == "rewriting")
    register(monkeypatch.setattr, backend)
    assert_moved_once(before, exported(open_memory(**released)))


@on(*PERSISTENT)
def test_a_migration_that_would_change_text_is_rolled_back(
    open_memory, home, backend, released, before, monkeypatch
):
    def faulty(record):
        return replace(record, content="other") if record.store == "profiles" else moved(record)

    untouched = stored(home, released)
    with monkeypatch.context() as patch:
        register(patch.setattr, backend, faulty)
        memory = open_memory(**released)
        for call in (memory.fetch, memory.init, memory.fetch):
            with pytest.raises(StorageError, match="would have changed the id, text or metadata"):
                call()
    assert stored(home, released) == untouched
    assert exported(open_memory(**released)) == before


@on(*PERSISTENT)
def test_a_running_older_client_is_told_to_upgrade(
    open_memory, home, backend, released, monkeypatch
):
    calls = [
        lambda memory: memory.fetch("staging"),
        lambda memory: memory.sync("More"),
        lambda memory: memory.sync_vault("K", "v"),
        lambda memory: list(memory.export()),
        lambda memory: memory.init(),
    ]
    running = [open_memory(**released) for _ in calls]
    assert all(memory.fetch("staging") for memory in running)
    with monkeypatch.context() as patch:
        register(patch.setattr, backend)
        with open_memory(**released) as newer:
            newer.fetch()
    upgraded = stored(home, released)
    for call, memory in zip(calls, running, strict=True):
        for client in (memory, open_memory(**released)):
            with pytest.raises(StorageError, match=r"newer omni-recall.*Upgrade omni-recall"):
                call(client)
        memory.close()  # with uses still to be counted
    assert stored(home, released) == upgraded


@on(*PERSISTENT)
def test_a_new_store_starts_in_the_newest_format(open_memory, backend, variables, monkeypatch):
    with monkeypatch.context() as patch:
        register(patch.setattr, backend)
        assert open_memory(**variables, **KEYWORDS_ONLY).sync("First")["status"] == "stored"
    with pytest.raises(StorageError, match="newer omni-recall"):
        open_memory(**variables).fetch()


def test_every_way_to_a_postgres_schema_ends_at_schema_sql(open_memory, home, postgres_url):
    def restored(url):
        restore(home, {"OMNI_RECALL_DB_URL": url})

    def pasted(url):
        run_sql(url, SCHEMA)

    def used(url):
        open_memory(OMNI_RECALL_DB_URL=url).fetch()

    def initialized(url):
        open_memory(OMNI_RECALL_DB_URL=url, **KEYWORDS_ONLY).init()

    def result(*steps):
        with new_database(postgres_url) as url:
            for step in steps:
                step(url)
            version = run_sql(url, "select value::int from omni_meta where key = 'format'")
            assert version == [(FORMATS["postgres"].version,)]
            return schema_of(url).replace("vector(384)", "vector(1536)")

    expected = result(pasted)
    assert result(used) == expected
    assert result(restored, used) == expected
    assert result(restored, pasted, used) == expected
    assert result(restored, initialized) == expected


@on("postgres")
def test_rows_are_migrated_after_the_schema_is_pasted_and_by_init(
    open_memory, database, released, before, monkeypatch
):
    run_sql(database, SCHEMA)
    register(monkeypatch.setattr, "postgres")
    memory = open_memory(**released)
    memory.init()
    assert_moved_once(before, exported(memory))


@on("sqlite", "markdown")
def test_a_migrated_sqlite_file_equals_a_fresh_one(
    open_memory, home, tmp_path, variables, released
):
    def schema(folder):
        open_memory(folder, **released).fetch()
        objects = query(folder, variables, "select name, sql from sqlite_master order by name")
        return query(folder, variables, "pragma user_version"), objects

    assert schema(home) == schema(tmp_path / "fresh")


@on("markdown")
def test_the_markdown_index_has_its_own_versions(open_memory, home, released, before, monkeypatch):
    files, own = stored(home, released), markdown_index.FORMAT
    register(monkeypatch.setattr, "sqlite")  # its SQL is for the index too, but not its rewrite
    with monkeypatch.context() as patch:
        patch.setattr(own, "migrations", (*own.migrations, Migration("create table extra (a)")))
        assert exported(open_memory(**released)) == before
    assert query(home, released, "select colour from memories, extra") == []
    assert stored(home, released) == files
    with pytest.raises(StorageError, match=r"index\.db was written by a newer"):
        open_memory(**released).fetch()


def test_an_older_export_is_migrated_and_a_newer_one_refused(open_memory, tmp_path, monkeypatch):
    def imported(folder, export):
        memory = open_memory(tmp_path / folder, **KEYWORDS_ONLY)
        memory.import_file(export)
        return exported(memory)

    rows = map(json.loads, released_export("sqlite").splitlines())
    export = lines(*(row for row in rows if row["store"] == "memories"))
    before = imported("current", export)
    with monkeypatch.context() as patch:
        register(patch.setattr, "export")
        assert_moved_once(before, newer := imported("next", export))
        assert_moved_once(before, imported("again", lines(*newer.values())))
    with pytest.raises(InputError, match=r"newer omni-recall.*Upgrade.*Nothing was imported"):
        imported("older", lines(*newer.values()))
    with pytest.raises(InputError, match="number of an export format"):
        imported("older", lines({"omni_recall": "one", "content": "x"}))


@on("sqlite")
def test_a_newer_envelope_or_capsule_asks_for_an_upgrade(open_memory, home, tmp_path, released):
    query(home, released, "update vault set content = 'omni99' || substr(content, 6)")
    query(home, released, "update memories set content = 'capsule99:x' where state = 'sealed'")
    memory = open_memory(**released)
    sealed = next(item["id"] for item in memory.capsules() if item.get("state"))
    secrets = lines(*(row for row in exported(memory).values() if row["store"] == "vault"))
    for call in (
        lambda: memory.fetch_vault("DEPLOY_TOKEN"),
        lambda: memory.unseal_capsule(sealed, force=True),
        lambda: open_memory(tmp_path / "other", **released).import_file(secrets),
    ):
        with pytest.raises((EncryptionError, InputError), match=r"newer omni-recall\. Upgrade"):
            call()
    assert contents(memory.fetch("standup")) == ["Standup is at ten"]
