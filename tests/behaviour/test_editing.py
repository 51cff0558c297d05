import pytest

from omni_recall.errors import NotFoundError, RecallError
from tests.helpers import contents


@pytest.fixture
def one_of_each(memory):
    """Each store's row id, and how to list that store."""
    return {
        memory.sync("first")["id"]: lambda: contents(memory.fetch()),
        memory.sync_profile("c", "first")["id"]: lambda: contents(memory.fetch_profile()),
        memory.sync_instruction("c", "first")["id"]: lambda: contents(memory.fetch_instruction()),
        memory.sync_nsfw("first")["id"]: lambda: contents(memory.fetch_nsfw()),
        memory.sync_vault("KEY", "first")["id"]: lambda: list(memory.vault_values().values()),
    }


def test_every_id_works_in_every_command(memory, one_of_each):
    for row, listing in one_of_each.items():
        memory.update(row, "second")
        assert memory.get(row)["content"] == "second"
        assert contents(memory.history(row)) == ["second", "first"]
        memory.forget(row)
        assert listing() == []
        assert [item["id"] for item in memory.recoverable()] == [row]
        assert memory.recover(row) == [row]
        assert listing() == ["second"]
        memory.forget(row, purge=True)
        assert listing() == memory.recoverable() == []
        with pytest.raises(NotFoundError):
            memory.history(row)


def test_search_follows_an_update_a_forget_and_a_recovery(memory):
    for sync, fetch in ((memory.sync, memory.fetch), (memory.sync_nsfw, memory.fetch_nsfw)):
        row = sync("The cat is called Miso")["id"]
        assert fetch("the cat Miso", threshold=0.7)
        memory.update(row, "Invoices are due on the first")
        assert fetch("the cat Miso", threshold=0.7) == []
        assert fetch("when are invoices due")[0]["id"] == row
        memory.forget(row)
        assert fetch("when are invoices due", threshold=0) == []
        memory.recover(row)
        assert fetch("deadline for paying bills")[0]["id"] == row


def test_one_unknown_id_changes_nothing(memory):
    row = memory.sync("kept")["id"]
    for unknown in ("m-0000000000000000", "nonsense", "42", ""):
        with pytest.raises(NotFoundError):
            memory.forget(row, unknown)
    assert len(memory.fetch()) == 1


def test_a_forgotten_row_cannot_be_updated_unseen(memory):
    (row,) = memory.forget(memory.sync("gone")["id"])
    with pytest.raises(RecallError, match="recover"):
        memory.update(row, "back")


def test_purging_takes_what_the_row_replaced_but_not_what_was_recovered(memory):
    first, second = (memory.sync(text)["id"] for text in ("one fish", "two birds"))
    merged = memory.store("animals", "context", merge_ids=[first, second])["id"]
    memory.recover(second)
    assert memory.forget(merged, purge=True) == [merged, first]
    assert contents(memory.fetch()) == ["two birds"]


def test_the_vault_replaces_lists_and_keeps_values_exactly(memory):
    value = ' multi\nline "quoted" \\ 密码 \n'
    memory.sync_vault("b key", "old")
    memory.sync_vault("b key", value)
    memory.sync_vault("m-1", "x")
    assert memory.fetch_vault("b key") == memory.fetch_vault("vault:b key") == value
    assert memory.vault_keys() == ["b key", "m-1"]
    memory.forget("b key")
    with pytest.raises(NotFoundError):
        memory.fetch_vault("b key")
    memory.sync_vault("b key", "new")
    assert memory.vault_values() == {"b key": "new", "m-1": "x"}


def test_update_drops_the_labels_that_state_the_old_fact(memory):
    labels = {"title": "Queue: RabbitMQ", "keywords": ["rabbitmq", "queue", "backend"]}
    row = memory.store("We run the order queue on RabbitMQ", "decision", **labels)["id"]
    memory.update(row, "We run the order queue on Kafka")
    now, before = memory.history(row)
    assert (now["title"], now["keywords"]) == ("We run the order queue", ["queue", "backend"])
    assert {name: before[name] for name in labels} == labels
    memory.update(row, title="Order queue", keywords=["kafka"])
    memory.update(row, "We run the order queue on Kafka 4")
    now = memory.get(row)
    assert (now["title"], now["keywords"]) == ("Order queue", ["kafka"])


def test_a_type_is_found_in_any_case(memory):
    stored = memory.store("We chose Kafka", "Decision")["id"]
    synced = memory.sync("Kafka it is, for orders", category="Decision")["id"]
    assert {item["id"] for item in memory.recall("Kafka", type="Decision")} == {stored, synced}


def test_a_vault_key_may_be_named_none(open_shell):
    shell = open_shell()
    shell("sync-vault", "OTHER", "x")
    assert shell("fetch-vault", "none") == "OTHER\n"
    shell("sync-vault", "none", "value")
    assert shell("fetch-vault", "none", "--raw") == shell("fetch-vault", "--key=none", "--raw")
    assert shell("fetch-vault", "none", "--raw") == "value\n"
    assert shell.json("fetch-vault", "none", "--all") == {"OTHER": "x", "none": "value"}
