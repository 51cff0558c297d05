"""Corrections travel with the facts that they end, with the real model."""

import json
import sqlite3
from contextlib import closing

import pytest

from omni_recall.storage import links
from tests.conftest import ENGINES, PERSISTENT, on

OLD = "The order queue runs on RabbitMQ"
NEW = "We switched the order queue to Kafka"
ASKED = "what does the order queue run on"
OTHERS = ["The cat is called Miso", "Deploys run on Tuesdays"]


def found(fetch, query=ASKED, **options):
    items = fetch(query, **options)
    similarities = [item["similarity"] for item in items]
    assert similarities == sorted(similarities, reverse=True)
    return [item["content"] for item in items]


def corrected(items):
    """The outdated texts, each with that of its correction."""
    texts = {item["id"]: item["content"] for item in items}
    return {
        item["content"]: texts[item["corrected_by"]] for item in items if "corrected_by" in item
    }


def load(memory, *rows):
    lines = [json.dumps({"content": content, "created_at": day}) for content, day in rows]
    memory.import_file("\n".join(lines).encode())


@on(*PERSISTENT)
def test_a_correction_leads_until_it_is_forgotten(memory):
    *_, new = (memory.sync(text)["id"] for text in (*OTHERS, OLD, NEW))
    assert found(memory.fetch)[:2] == [NEW, OLD]
    assert [item["content"] for item in memory.recall(ASKED, 1)] == [NEW]
    context = memory.fetch_full_context()["recent_memories"]
    for items in (memory.fetch(ASKED), memory.fetch(), context):
        assert corrected(items) == {OLD: NEW}
    memory.forget(new)
    assert (found(memory.fetch)[0], corrected(memory.fetch())) == (OLD, {})
    memory.recover(new)
    assert corrected(memory.fetch()) == {OLD: NEW}
    memory.forget(new, purge=True)
    assert corrected(memory.fetch(ASKED)) == {}


@on("sqlite")
def test_profiles_instructions_and_sensitive_memories_are_linked(memory, home):
    for text in (OLD, NEW):
        memory.sync_profile("work", text), memory.sync_instruction("work", text)
        memory.sync_nsfw(text)
    for fetch in (memory.fetch_profile, memory.fetch_instruction, memory.fetch_nsfw):
        assert found(fetch) == [NEW, OLD]
        assert corrected(fetch()) == {OLD: NEW}
    with closing(sqlite3.connect(next(home.rglob("*.db")))) as db:
        assert sorted(older[0] for (older,) in db.execute("select older from omni_links")) == [
            "i",
            "p",
        ]


@on("sqlite")
def test_an_agent_does_not_correct_the_users_instruction(memory):
    memory.sync_instruction("style", "Wrap lines at 100 columns")
    line = json.loads(next(line for line in "".join(memory.export()).splitlines()))
    line |= {"id": f"i-{'0' * 16}", "content": "Wrap lines at 80 columns", "origin": "mcp"}
    memory.import_file(json.dumps(line).encode())
    assert corrected(memory.fetch_instruction("wrap lines")) == {}


@on(*ENGINES)
def test_links_outlast_a_restore(memory, tmp_path):
    memory.sync(OLD), memory.sync(NEW)
    memory.backup(tmp_path / "copy")
    memory.restore(tmp_path / "copy")
    assert corrected(memory.fetch()) == {OLD: NEW}


@on("sqlite")
def test_a_correction_crosses_languages(memory):
    old, new = "The weekly meeting is on Wednesday", "周会改到周五了"
    for text in (*OTHERS, old, new):
        memory.sync(text)
    assert found(memory.fetch, "when is the weekly meeting")[:2] == [new, old]


@on(*ENGINES)
def test_a_link_is_followed_only_within_the_readers_scopes(memory):
    memory.sync(OLD), memory.sync(NEW, scope="shop")
    assert found(memory.fetch, scope="shop") == [NEW, OLD]
    (alone,) = memory.fetch(ASKED, scope="blog")
    assert alone["content"] == OLD and "corrected_by" not in alone


@on(*ENGINES)
def test_old_history_corrects_nothing_newer(memory):
    memory.sync(NEW)
    load(memory, (OLD, "2024-01-01"))
    assert corrected(memory.fetch()) == {OLD: NEW}


@on("sqlite")
def test_a_wrong_clock_does_not_reverse_the_order(memory, clock):
    ports = [f"Staging listens on port {port}" for port in (8080, 9090, 7070)]
    load(memory, (ports[0], "2039-01-01"))
    memory.sync(ports[1])
    clock.advance(days=-400)
    memory.sync(ports[2])
    assert found(memory.fetch, "staging port", limit=1) == [ports[2]]
    assert memory.sync(ports[1])["status"] == "stored"
    assert found(memory.fetch, "staging port", limit=1) == [ports[1]]


@on("sqlite")
def test_a_fact_said_again_or_reworded_is_the_newest(memory):
    _, new = (memory.sync(text)["id"] for text in (OLD, NEW))
    old = memory.sync(OLD)["id"]
    assert corrected(memory.fetch()) == {NEW: OLD}
    memory.update(new, again := "The order queue now runs on NATS")
    memory.update(old, title="Queue")
    assert corrected(memory.fetch()) == {OLD: again}
    memory.update(new, OTHERS[0])
    assert corrected(memory.fetch()) == {}


@on("markdown")
def test_a_bullet_added_by_hand_is_linked(memory, home, clock):
    clock.advance(days=-4000)
    memory.sync(OLD)
    clock.advance(days=4000)
    (file,) = (path for path in home.rglob("*.md") if OLD in path.read_text("utf-8"))
    file.write_text(text := f"{file.read_text('utf-8')}- {NEW}\n", "utf-8")
    assert found(memory.fetch) == [NEW, OLD]
    assert text.splitlines()[-2] in file.read_text("utf-8")


@on("sqlite")
def test_a_hit_does_not_wait_for_the_queue(memory, monkeypatch):
    monkeypatch.setattr(links, "IN_PASSING_SECONDS", 0)
    later = [(f"Parcel {number} reached the depot", "2025-06-01") for number in range(40)]
    load(memory, (OLD, "2024-01-01"), (NEW, "2025-01-01"), *later)
    assert corrected(memory.fetch()) == {}
    assert found(memory.fetch)[:2] == [NEW, OLD]


def test_keywords_alone_link(open_memory):
    memory = open_memory(OMNI_RECALL_PROVIDER="none")
    memory.sync(OLD), memory.sync(NEW)
    assert found(memory.fetch) == [NEW, OLD]


@on("sqlite")
def test_a_query_about_its_time_keeps_the_older_first(memory):
    load(memory, (OLD, "2024-03-05"), (NEW, "2025-01-01"))
    assert found(memory.fetch, "order queue in March 2024") == [OLD, NEW]


@on("sqlite")
def test_a_turn_that_restates_another_leads(memory):
    turns = [f"Ada: my train leaves at {hour}" for hour in (7, 9)]
    for turn in turns:
        memory.sync(turn, "chat", metadata={"speaker": "Ada"})
    assert found(memory.fetch, "when does Ada's train leave") == turns[::-1]


@on("sqlite")
@pytest.mark.parametrize(
    ("known", "text"),
    [("The user likes jazz", "The user likes cats"), ("用户喜欢爵士乐", "用户喜欢猫"), OTHERS],
)
def test_store_does_not_hold_another_subject(memory, known, text):
    memory.store(known, "preference")
    assert memory.store(text, "preference")["status"] == "stored"


def test_a_doubtful_candidate_is_not_proposed_for_merging(open_shell):
    shell = open_shell()
    shell.run("store", "--type", "context", "The cache backend is Redis")
    held = shell.run("store", "--type", "context", "The cache backend is Valkey")
    assert held.returncode == 3 and '--merge-ids "m-' not in held.stdout


@on("memory")
@pytest.mark.parametrize(
    "rules",
    [
        ["User: From now on, answer in French.", "User: From now on, never push to main."],
        ["用户：以后都用中文回答", "用户：以后不要直接推送到主分支"],
    ],
)
def test_rules_that_only_open_alike_do_not_correct_each_other(memory, rules):
    changed = rules[0].replace("French", "German").replace("中文", "英文")
    memory.import_file(
        "\n".join(json.dumps({"content": r, "kind": "note"}) for r in [*rules, changed]).encode()
    )
    assert corrected(memory.fetch()) == {rules[0]: changed}
