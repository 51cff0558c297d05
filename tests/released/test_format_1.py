"""Stores and an export that the first release wrote. Later formats must pass this unchanged."""

import json
from pathlib import PurePath

import pytest

from tests.conftest import PERSISTENT, on
from tests.helpers import contents, exported
from tests.released.stores import KEY, released_export, restore
from tests.released.write_format_1 import LONG_TEXT

KEPT = (
    *("id", "store", "content", "metadata", "source", "category", "importance", "scope"),
    *("created_at", "updated_at", "unlock_at", "uses", "used_at", "position"),
    *("title", "keywords", "emotion", "history", "replaces", "replaced_by"),
)
FOUND = {
    "staging port": "Staging listens on port 8081",
    "invoices ledger": "We chose Postgres for billing",
    "snow leopard": LONG_TEXT,
    "备份": "数据库每晚三点备份",
    "standup": "Standup is at ten",
    "Ansible": "The shop deploys with Ansible",
    "Tomatoes": "Tomatoes go in the greenhouse",
    "aurora": "Ben: Tromsø, for the aurora.",
    "RabbitMQ": "RabbitMQ for the order queue",
    "descale a kettle": "How do I descale a kettle?",
    "heron": "A heron stood by the canal",
    "printer jammed": "The office printer jammed",
    "lighthouse": "Ask about the lighthouse",
    "wading bird": "A heron stood by the canal",  # by its vector alone
    "shop installer": "The shop installer needs Zig.",
    "papers tapes": "The papers tapes rotate daily.",
    "shop garage": "The shop began in a garage.",
    "papers garage": "The papers began in a garage.",
}
HIDDEN = ("purple latch", "at nine", "gondola", "zeppelin", "walnut", "insulin")


def essentials(row):
    """A later format may name a document otherwise, and tell apart why its chunks are hidden."""
    state = row.get("state", "live")
    if document := row.get("document"):
        document, state = PurePath(document).name, "live" if state == "live" else "hidden"
    return {name: row.get(name) for name in KEPT} | {"document": document, "state": state}


def check_whole(memory, export):
    expected = {row["id"]: row for row in map(json.loads, export.splitlines())}
    rows = exported(memory)
    assert {uid: essentials(row) for uid, row in rows.items()} == {
        uid: essentials(row) for uid, row in expected.items()
    }
    states = {row.get("state", "live") for row in expected.values()}
    assert states == {"live", "archived", "forgotten", "replaced", "sealed"}

    def search(query):
        return " ".join(contents(memory.fetch(query, limit=5, threshold=0, scope="all")))

    assert [query for query, text in FOUND.items() if text not in search(query)] == []
    assert [words for words in HIDDEN if words in search(words)] == []
    assert contents(memory.fetch_profile()) == ["Backend engineer in Lisbon"]
    assert contents(memory.fetch_instruction("briefly")) == ["Answer briefly"]

    (sensitive,) = memory.fetch_nsfw("diabetes medication")
    assert sensitive["metadata"] == {"doctor": "Lee"}
    assert contents(memory.history(sensitive["id"])) == ["I take insulin", "I take aspirin"]
    assert memory.vault_values() == {"DEPLOY_TOKEN": "second value"}
    assert contents(memory.history("DEPLOY_TOKEN")) == ["second value", "first value"]
    return rows


def check_writable(memory, rows):
    def id_of(content):
        return next(uid for uid, row in rows.items() if row["content"].startswith(content))

    assert memory.sync("数据库每晚三点备份")["status"] == "duplicate"
    assert memory.sync("The ferry leaves at noon")["status"] == "stored"
    memory.update(id_of("Staging"), "Staging listens on port 9090")
    assert len(memory.history(id_of("Staging"))) == 3
    memory.recover(id_of("The gate"), "OLD_TOKEN")
    assert memory.fetch_vault("OLD_TOKEN") == "unused value"
    memory.unseal_capsule(id_of("capsule1:"), force=True)
    memory.forget(id_of("A heron"), purge=True)
    for query in ("ferry", "9090", "latch", "walnut"):
        assert query in memory.fetch(query)[0]["content"]
    assert "heron" not in "".join(memory.export())


@on(*PERSISTENT)
def test_a_released_store_is_whole_and_writable(open_memory, home, backend, variables):
    memory = open_memory(**restore(home, variables))
    check_writable(memory, check_whole(memory, released_export(backend)))


@pytest.mark.parametrize(("backend", "origin"), [("sqlite", "postgres"), ("markdown", "sqlite")])
def test_a_released_export_imports_whole(open_memory, variables, origin):
    memory = open_memory(**variables, **KEY)
    memory.import_file(released_export(origin))
    check_writable(memory, check_whole(memory, released_export(origin)))


@on("markdown")
def test_a_clone_of_a_released_folder_needs_no_index(open_memory, home, variables):
    variables = restore(home, variables)
    (index,) = home.glob("data/markdown-*/index.db")
    index.unlink()
    rows = map(json.loads, released_export("markdown").splitlines())
    unused = {"uses": None, "used_at": None}  # only the index counts them
    memory = open_memory(**variables)
    memory.reembed()
    check_whole(memory, "\n".join(json.dumps(row | unused) for row in rows))


@on("sqlite")
def test_the_command_reads_a_released_store(open_shell, home, variables):
    shell = open_shell(**restore(home, variables), OMNI_RECALL_PROVIDER="none")
    assert contents(shell.json("fetch", "staging port"))[0] == "Staging listens on port 8081"
