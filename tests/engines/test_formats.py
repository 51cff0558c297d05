"""Databases from the original script, and from newer releases."""

import base64
import hashlib
import sqlite3
from contextlib import closing

import pytest
from cryptography.fernet import Fernet

from omni_recall.errors import EncryptionError, StorageError
from tests.conftest import on
from tests.embedding_service import vector_for
from tests.helpers import contents
from tests.postgres_server import dump, run_sql

SALT = "the original salt"
HNSW = "using hnsw (embedding vector_cosine_ops) with (m = 16, ef_construction = 64)"
UPDATED = "updated_at timestamptz default now()"
TIMES = f"created_at timestamptz default now(), {UPDATED}"
COMMON = f"content text not null, embedding vector(1536), {TIMES}"
SERIAL, RANDOM = (
    "id bigint primary key generated always as identity",
    "id uuid primary key default gen_random_uuid()",
)
LABELS = "source text, category text default 'general', importance real default 0.5"
LAYOUTS = {
    "current": ("nsfw_memories", f"{SERIAL}, {LABELS}"),
    "early": ("nsfw", f"{RANDOM}, source text"),
}


def fernet(text):
    key = hashlib.pbkdf2_hmac("sha256", SALT.encode(), b"omni-recall-fixed-salt", 100_000)
    return Fernet(base64.urlsafe_b64encode(key)).encrypt(text.encode()).decode()


@pytest.fixture(params=LAYOUTS)
def original(request, database):
    sensitive, columns = LAYOUTS[request.param]
    run_sql(
        database,
        f"""create extension vector;
        create table memories ({columns}, metadata jsonb, {COMMON});
        create table {sensitive} ({columns}, {COMMON});
        create table profiles ({RANDOM}, category text not null, metadata jsonb, {COMMON});
        create table instructions (like profiles including all);
        create table vault (key text primary key, value text not null, {UPDATED});
        create index on memories {HNSW}; create index on memories {HNSW};
        create index on {sensitive} {HNSW};
        insert into vault values ('FERNET', '{fernet("token-one")}'), ('PLAIN', 'token-two');
        insert into profiles (category, content) values ('role', 'Backend engineer')""",
    )
    for table, stored, text in [
        ("memories", "Ticket DEC-0054 chose Redis", None),
        ("memories", "数据库每晚备份", None),
        (sensitive, fernet("I take insulin"), "I take insulin"),
        (sensitive, "Plain private note", None),
    ]:
        run_sql(
            database,
            f"insert into {table} (content, embedding, created_at) "
            "values (%s, %s::vector, '2024-02-03 04:05:06.789Z')",
            (stored, vector_for(text or stored, 1536).tolist()),
        )
    return database


def test_init_upgrades_in_place_without_embedding_memories_again(open_memory, original, service):
    kept = (
        "select id, content, created_at, updated_at, embedding::text from memories order by content"
    )
    before = run_sql(original, kept)
    memory = open_memory(OMNI_RECALL_DB_URL=original, SUPABASE_SALT=SALT, **service.variables)
    with pytest.raises(StorageError, match="omni-recall init"):
        memory.fetch()
    assert (memory.init()["resealed"], memory.init()["resealed"]) == (4, 0)
    assert run_sql(original, kept) == before and service.requests == []
    assert run_sql(original, "select count(embedding) from nsfw_memories") == [(0,)]
    assert run_sql(
        original, "select count(*) from pg_indexes where indexdef like '%.memories USING hnsw%'"
    ) == [(1,)]
    assert not any(secret in dump(original) for secret in ("token-two", "Plain private", "gAAAA"))
    assert memory.vault_values() == {"PLAIN": "token-two", "FERNET": "token-one"}
    assert contents(memory.fetch_nsfw("diabetes medication"))[0] == "I take insulin"
    assert memory.sync("Ticket DEC-0054 chose Redis")["status"] == "duplicate"
    assert memory.hygiene()["archived"] == []
    tokenless = open_memory(OMNI_RECALL_DB_URL=original)
    assert contents(tokenless.fetch("备份") + tokenless.fetch_profile("engineer")) == [
        "数据库每晚备份",
        "Backend engineer",
    ]


@pytest.mark.parametrize("salt", [{"OMNI_RECALL_KEY": "new"}, {"SUPABASE_SALT": "wrong"}])
def test_a_missing_or_wrong_salt_changes_nothing(open_memory, original, salt):
    before = dump(original)
    with pytest.raises(EncryptionError, match=r"SUPABASE_SALT.*Nothing was changed"):
        open_memory(OMNI_RECALL_DB_URL=original, **salt).init()
    assert dump(original) == before


@on("sqlite", "postgres")
def test_a_store_from_a_newer_release_is_refused_untouched(memory, open_memory, variables):
    memory.sync("kept")
    if url := variables.get("OMNI_RECALL_DB_URL"):
        run_sql(url, "update omni_meta set value = '99' where key = 'format'")
    else:
        with closing(sqlite3.connect(memory.settings.storage.path)) as db:
            db.executescript("pragma user_version = 99; pragma wal_checkpoint(truncate)")

    def snapshot():
        return dump(url) if url else memory.settings.storage.path.read_bytes()

    before = snapshot()
    for client in (memory, open_memory(**variables)):
        for call in (client.init, client.fetch, lambda client=client: client.sync("more")):
            with pytest.raises(StorageError, match="newer omni-recall"):
                call()
    assert snapshot() == before


@on("sqlite")
def test_rows_inserted_into_sqlite_with_plain_sql_are_found(memory):
    memory.sync("seed")
    with closing(sqlite3.connect(memory.settings.storage.path)) as db, db:
        db.execute("insert into memories (content) values ('My cat is a tabby')")
    assert contents(memory.fetch("tabby cat")) == ["My cat is a tabby"]
