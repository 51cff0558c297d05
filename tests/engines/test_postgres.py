import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from omni_recall.backends.postgres.connection import Server
from omni_recall.errors import EncryptionError, StorageError
from tests.helpers import contents, lines
from tests.postgres_server import PostgresServer, run_sql
from tests.relay import Relay
from tests.shell import ROOT

SCHEMA = (ROOT / "sql" / "schema.sql").read_text()


@pytest.fixture
def backend():
    return "postgres"


@pytest.fixture
def large(open_memory, database, service):
    service.dimensions = 64
    memory = open_memory(OMNI_RECALL_DB_URL=database, **service.variables)
    rows = (
        {"content": f"note {n} on topic {n % 97}", "category": "common" if n % 100 else "rare"}
        for n in range(6000)
    )
    memory.import_file(lines(*rows))
    return memory


def test_the_pasted_schema_runs_twice_and_takes_the_models_size(memory, database):
    for _ in range(2):
        run_sql(database, SCHEMA)
    memory.sync("The first write")
    run_sql(database, SCHEMA)
    memory.init()
    assert contents(memory.fetch("first write")) == ["The first write"]
    assert run_sql(database, "select vector_dims(embedding) from memories") == [(384,)]
    indexes = run_sql(database, "select indexdef from pg_indexes where indexdef like '%hnsw%'")
    assert len(indexes) == 5
    assert all(
        "vector_cosine_ops) WITH (m='16', ef_construction='64')" in each for (each,) in indexes
    )


def test_fetch_uses_the_hnsw_index_and_a_narrow_filter_still_fills_the_limit(large, monkeypatch):
    plans, scans, run = [], [], Server.run
    scanned = "select pg_stat_get_xact_numscans('memories_embedding_idx'::regclass)"

    def explaining(server, sql, parameters=None, **options):
        settings, _, query = sql.rpartition(";")
        if "omni_search" in query:  # its plans are inside the function
            scans.append(run(server, f"{sql}; {scanned}", parameters)[0])
        elif "join omni_uses" in query:
            plans.append(str(run(server, f"{settings}; explain (format json) {query}", parameters)))
        return run(server, sql, parameters, **options)

    monkeypatch.setattr(Server, "run", explaining)
    assert large.fetch("topic 5")
    assert scans[0] > 0
    assert "Seq Scan" not in plans[0] and "omni_uses_pkey" in plans[0]
    for limit, expected in ((50, 50), (200, 60)):
        found = large.fetch("something else entirely", None, limit, "rare", 0)
        assert [item["category"] for item in found] == ["rare"] * expected
    assert len(large.fetch("something else entirely", None, 200, "common", 0)) == 200


def test_round_trips(open_memory, database, tmp_path, monkeypatch):
    # Or the timer that writes use counts would add a trip to whichever call it fell in.
    monkeypatch.setattr("omni_recall.storage.use_counts.FLUSH_SECONDS", 600)
    (tmp_path / "doc.md").write_text("".join(f"# Part {n}\n\nText {n}\n\n" for n in range(50)))
    with Relay(database) as relay:
        memory = open_memory(OMNI_RECALL_DB_URL=relay.url)
        memory.sync("warm"), memory.fetch("warm"), memory.sync_vault("K", "v")
        assert relay.count(lambda: memory.sync("The port is 8080")) == 2
        assert relay.count(lambda: memory.fetch_full_context(10, 20)) == 1
        assert relay.count(lambda: memory.fetch_vault("K")) == 1
        # The other documents, its own rows, whether it was purged, and the write.
        assert relay.count(lambda: memory.batch_sync_doc("doc.md")) == 4
        assert relay.count(lambda: memory.batch_sync_doc("doc.md")) == 2
        assert relay.count(lambda: memory.fetch("prot 8080 today")) == 2


def test_a_supabase_like_database_works_and_shows_its_api_roles_nothing(open_memory, database):
    owner = f"owner_{secrets.token_hex(4)}"
    run_sql(
        database,
        f"""create role {owner} login password 'secret';
        do $$ begin create role anon;
        exception when duplicate_object or unique_violation then end $$;
        create schema extensions; create extension vector schema extensions;
        grant usage on schema extensions to {owner}; grant all on schema public to {owner}, anon;
        alter default privileges for role {owner} grant all on tables to anon;
        alter default privileges for role {owner} grant all on functions to anon;
        alter default privileges for role {owner} grant all on sequences to anon""",
    )
    memory = open_memory(OMNI_RECALL_DB_URL=f"{database}?user={owner}&password=secret")
    memory.sync("The cluster runs Kubernetes"), memory.sync_vault("K", "v")
    memory.init()
    assert memory.fetch("which clustre runs Kubernetes")
    tables = run_sql(
        database, "select tablename, rowsecurity from pg_tables where schemaname = 'public'"
    )
    assert len(tables) == 12 and all(secured for _, secured in tables)
    for statement in (*(f"select from {name}" for name, _ in tables), "select omni_facts()"):
        with pytest.raises(Exception, match="permission denied"):
            run_sql(database, f"set role anon; {statement}")


def test_another_applications_table_is_left_alone(memory, database):
    run_sql(database, "create table profiles (id int, avatar text)")
    with pytest.raises(StorageError, match=r"public\.profiles belongs to something else"):
        memory.sync("x")
    assert run_sql(database, "select count(*) from pg_tables where schemaname = 'public'") == [(1,)]


def test_simultaneous_first_writes_set_up_one_schema(open_memory, variables):
    clients = [open_memory(**variables) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda client: client.sync("The same first text"), clients))
    assert len(clients[0].fetch()) == 1


def test_plain_sql_inserts_updates_and_deletes_are_followed(memory, database):
    memory.sync("seed"), memory.sync_vault("K", "v")
    run_sql(
        database, "insert into memories (content, metadata) values ('My cat is a tabby', '[1]')"
    )
    run_sql(database, "insert into vault (key, value) values ('PLAIN', 'typed in')")
    assert memory.fetch("pet")[0]["metadata"] == {"value": [1]}
    assert memory.fetch_vault("PLAIN") == "typed in"
    assert "typed in" not in str(run_sql(database, "select * from vault"))
    run_sql(database, "update memories set content = 'Invoices are late' where content like 'My%'")
    assert contents(memory.fetch("overdue bills", limit=1)) == ["Invoices are late"]
    run_sql(database, "truncate memories")
    memory.sync("afresh")
    assert run_sql(database, "select term from omni_terms") == [("afresh",)]


def test_a_remote_database_asks_for_a_passphrase(open_memory, database):
    by_name = database.replace("127.0.0.1", "db.example") + "?hostaddr=127.0.0.1&sslmode=disable"
    memory = open_memory(OMNI_RECALL_DB_URL=by_name)
    with pytest.raises(EncryptionError, match="OMNI_RECALL_KEY"):
        memory.sync_vault("K", "v")
    assert not memory.settings.key_file.exists()


def test_a_restart_of_the_server_goes_unnoticed(open_shell):
    with PostgresServer() as server:
        shell = open_shell(OMNI_RECALL_DB_URL=server.url, OMNI_RECALL_PROVIDER="none")
        shell("sync", "before")
        server.stop()
        assert "Cannot connect" in shell.fails("fetch", "none")
        server.start()
        shell("sync", "between")
        server.stop(), server.start()
        shell("sync", "after")
        assert contents(shell.json("fetch", "none")) == ["after", "between", "before"]
