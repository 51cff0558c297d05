"""Stores that cannot be written, and servers with no connection to spare."""

import json
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from omni_recall.backends.postgres.options import connection_options, is_remote
from omni_recall.errors import ReadOnlyError, StorageError
from tests.conftest import on
from tests.engines.next_format import query
from tests.helpers import exported
from tests.postgres_server import AS_ROOT, run_sql
from tests.released import stores
from tests.shell import COMMAND, clean_environment

KEYWORDS_ONLY = {"OMNI_RECALL_PROVIDER": "none"}
AS_ORDINARY_USER = ["setpriv", "--bounding-set=-dac_override"] if AS_ROOT else []
READER = """
import omni_recall, pytest
from omni_recall.errors import ReadOnlyError
with omni_recall.open() as memory:
    assert "8081" in memory.fetch("staging port")[0]["content"] and memory.recall("staging port")
    assert memory.backup("copy.db")["rows"] == len(list(memory.export()))
    assert "writing" in [check.name for check in memory.check() if not check.ok]
    with pytest.raises(ReadOnlyError, match="writable"):
        memory.sync("More")
"""
KILLED_WRITER = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("insert into memories (content) values ('Staging listens on port 8081')")
os._exit(0)
"""


@pytest.mark.parametrize(
    ("backend", "state"),
    [
        *(("sqlite", state) for state in ("current", "released", "log", "log alone")),
        *(("markdown", state) for state in ("current", "released", "no index", "only the notes")),
    ],
)
def test_a_read_only_home_is_read(open_memory, home, tmp_path, variables, state):
    variables |= KEYWORDS_ONLY
    if state in ("released", "only the notes"):
        variables = stores.restore(home, variables)
    else:
        with open_memory(**variables) as memory:
            memory.sync("Other" if "log" in state else "Staging listens on port 8081")
    if "log" in state:
        subprocess.run([COMMAND[0], "-c", KILLED_WRITER, home / "data/memory.db"], check=True)
    for path in home.glob(
        {"log alone": "data/*-shm", "no index": "**/index.db"}.get(state, "none")
    ):
        path.unlink()
    protected = home / "data/memory" if state == "only the notes" else home
    subprocess.run(["chmod", "-R", "a-w", protected], check=True)
    before = sorted(protected.rglob("*"))
    environment = clean_environment(OMNI_RECALL_HOME=home, OMNI_RECALL_RESIDENT=0, **variables)
    options = {"env": environment, "cwd": tmp_path, "text": True, "capture_output": True}
    reader = subprocess.run([*AS_ORDINARY_USER, COMMAND[0], "-c", READER], **options)
    assert reader.returncode == 0, reader.stderr
    if state == "current":
        prompt = {
            "session_id": "s",
            "cwd": str(tmp_path),
            "prompt": "Which port does staging listen on? My password is Tr0ub4dor&3",
        }
        hook = [*AS_ORDINARY_USER, *COMMAND, "hook", "prompt"]
        assert "8081" in subprocess.run(hook, input=json.dumps(prompt), **options).stdout
        start = json.dumps(prompt | {"source": "compact", "transcript_path": "s.jsonl"})
        assert (
            "8081" in subprocess.run([*hook[:-1], "session-start"], input=start, **options).stdout
        )
    assert sorted(protected.rglob("*")) == before
    subprocess.run(["chmod", "-R", "u+w", home], check=True)


def new_role(database, attributes):
    name = f"role_{secrets.token_hex(4)}"
    run_sql(database, f"create role {name} login {attributes}")
    return name, f"{database}?user={name}"


@on("postgres")
@pytest.mark.parametrize("how", ["setting", "role"])
def test_a_read_only_database_is_read(open_memory, home, database, variables, clock, how):
    variables = stores.restore(home, variables)
    url = f"{database}?options=-c%20default_transaction_read_only%3Don"
    if how == "role":
        role, url = new_role(database, "in role pg_read_all_data")
        with pytest.raises(StorageError, match="bypassrls"):
            open_memory(OMNI_RECALL_DB_URL=url).fetch()
        run_sql(database, f"alter role {role} bypassrls")
    reader, owner = open_memory(OMNI_RECALL_DB_URL=url, **stores.KEY), open_memory(**variables)

    def check(words):
        assert words in reader.fetch(words)[0]["content"]
        assert reader.backup()["rows"] == len(exported(reader))
        with pytest.raises(ReadOnlyError):
            reader.sync("More")

    check("8081")  # in format 1
    owner.lock_capsule("Open the quince jar", clock.now + timedelta(days=1))
    run_sql(database, "update memories set embedding = null where content like 'Staging%'")
    run_sql(database, "delete from omni_meta where key like 'calibration%'")
    check("8081")
    run_sql(database, "insert into memories (content) values ('My cat is a tabby')")
    check("tabby")
    clock.advance(days=2)
    check("quince")
    assert "writing" in [each.name for each in reader.check() if not each.ok]


def test_calls_queue_at_the_connection_limit(open_memory, database):
    role, url = new_role(database, "connection limit 1")
    run_sql(database, f"create extension vector; grant all on schema public to {role}")
    clients = [open_memory(OMNI_RECALL_DB_URL=url, **KEYWORDS_ONLY) for _ in range(3)]
    with ThreadPoolExecutor(12) as threads:
        list(threads.map(lambda n: clients[n % 3].sync(f"Note {n}"), range(24)))
    assert len(clients[0].fetch()) == 24


def test_libpqs_own_settings_are_not_outranked(open_memory, database, tmp_path):
    def resolved(url="postgresql://db.example/x", **variables):
        return connection_options(url, None, variables)

    (services := tmp_path / "services").write_text("[a]\nhost=db.example\nsslmode=verify-ca\n")
    assert resolved(PGSSLMODE="verify-full")["sslmode"] == "verify-full"
    assert resolved(PGSSLMODE="prefer")["sslmode"] == "require"
    assert resolved(PGSSLROOTCERT="system")["sslmode"] == "verify-full"
    assert resolved(PGCONNECT_TIMEOUT="3")["connect_timeout"] == "3"
    by_service = resolved("postgresql:///x?service=a", PGSERVICEFILE=str(services))
    assert by_service["sslmode"] == "verify-ca" and is_remote(by_service)
    assert resolved("postgresql:///x", PGHOST="db.example")["sslmode"] == "require"
    assert is_remote(resolved("postgresql://localhost/x", PGHOSTADDR="192.0.2.1"))
    with pytest.raises(StorageError, match=r"SSL|certificate"):
        open_memory(OMNI_RECALL_DB_URL=database, PGSSLMODE="verify-full").fetch()


@on("sqlite", "postgres")
def test_an_envelope_without_terms_is_not_encrypted_again(memory, home, variables):
    memory.sync_vault("K", "v")
    query(home, variables, "update vault set terms = null")
    assert memory.fetch_vault("K") == "v"
