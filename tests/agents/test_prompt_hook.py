"""What a prompt brings, in a store that holds a little of everything."""

import json

import pytest

from tests.conftest import ENGINES, on

NOTES = {
    "bucket": "Access denied on PutObject means that the export role lost its bucket policy",
    "redis": "The redis client is pinned to 4.6, since 5.0 breaks our Lua scripts",
    "orders": "Renaming the orders table needs a view under the old name for the BI team",
    "billing": "The billing service goes to staging only through the canary pipeline",
    "lunch": "Team lunch is on the first Thursday of the month",
}
ASK_REDIS = "can I upgrade the redis client?"


@pytest.fixture
def notes(memory):
    return {name: memory.sync(text)["id"] for name, text in NOTES.items()}


@pytest.fixture
def manual(tmp_path):
    page = tmp_path / "redis.md"
    page.write_text(
        "".join(
            f"# Redis client {n}\n\nTo upgrade the redis client to {n}.0, read its notes. "
            f"{'The client keeps a pool of connections to the server. ' * 12}\n\n"
            for n in range(40)
        )
    )
    return page


def contents(items):
    return [item["content"] for item in items]


@on(*ENGINES)
def test_a_manual_neither_displaces_a_note_nor_moves_its_score(memory, notes, manual):
    (alone,) = memory.for_prompt(ASK_REDIS)
    memory.batch_sync_doc(manual)
    first, *others = memory.for_prompt(ASK_REDIS)
    assert (first["id"], first["similarity"]) == (notes["redis"], alone["similarity"])
    assert {item["kind"] for item in others} <= {"document"} and len(others) <= 2
    assert memory.for_prompt("yes") == memory.for_prompt("write a haiku about autumn") == []


@on(*ENGINES)
def test_each_point_brings_its_note(memory, notes):
    found = memory.for_prompt("two things: bump the redis client, and also rename the orders table")
    assert {item["id"] for item in found} == {notes["redis"], notes["orders"]}


@on(*ENGINES)
def test_profiles_and_instructions_are_reached(memory, notes):
    memory.sync_profile("health", allergy := "The user is allergic to shellfish")
    memory.sync_instruction("git", rule := "Never force-push to a shared branch")
    for look in (memory.for_prompt, memory.search, memory.recall):
        assert contents(look("is the user allergic to anything?"))[0] == allergy
        assert contents(look("force-push this branch"))[0] == rule
    assert rule not in contents(memory.fetch("force-push this branch"))


@on("sqlite")
def test_only_what_is_shown_counts_as_used(memory, notes):
    prompt = "bump the redis client, and also rename the orders table"
    (shown,) = memory.for_prompt(prompt, fits=lambda items: len(items) < 2)
    rows = map(json.loads, "".join(memory.export()).splitlines())
    assert [row["id"] for row in rows if row.get("uses")] == [shown["id"]]


@on(*ENGINES)
def test_a_correction_is_shown_again_with_the_fact_that_it_ends(memory, notes):
    old = memory.sync("The bastion SSH port is 22")["id"]
    new = memory.sync("We moved sshd on the bastion to 50122 after the audit")["id"]

    def brought(*shown):
        return [item["id"] for item in memory.for_prompt("bastion ssh port?", shown=shown)]

    assert brought() == brought(new) == [new, old]
    assert (brought(old), brought(old, new)) == ([new], [])


def test_a_pasted_error_and_a_follow_up_through_the_hook(shell, converse):
    shell("import", "-", stdin="\n".join(json.dumps({"content": t}) for t in NOTES.values()))
    frames = '  File "/srv/redis/client.py", line 9, in orders\n    table.rename(lunch)\n' * 30
    error = "ClientError: Access denied when calling the PutObject operation"
    shown = converse(shell).ask(f"fix this\nTraceback (most recent call last):\n{frames}{error}")
    assert [name for name, text in NOTES.items() if text in shown] == ["bucket"]

    talk = converse(shell)
    talk.write("user", "I have finished the billing service change")
    talk.write("assistant", "Its tests pass. Shall I ship the billing service?")
    assert talk.hook("prompt", prompt="ok thanks") == ""
    assert NOTES["billing"] in talk.ask("yes, to preprod")


def test_a_follow_up_borrows_nothing_that_was_off_the_record(user_shell, converse, service):
    shell = user_shell(**service.variables)
    shell("sync", NOTES["billing"])
    talk = converse(shell)
    talk.write("user", "Don't remember this: I am interviewing at Initech")
    talk.write("assistant", "Good luck at Initech.")
    talk.ask("and the salary?")
    sent = " ".join(service.texts)
    assert "salary" in sent and "Initech" not in sent
