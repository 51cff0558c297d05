"""What a user does to captured conversations."""

import random
from datetime import timedelta

import pytest

from omni_recall.errors import NotFoundError, RecallError, UsageError
from omni_recall.exchanges import turn_ids
from omni_recall.lifecycle import archiving
from omni_recall.lifecycle.hygiene import daily_upkeep
from tests.captured import ALLOW
from tests.conftest import ENGINES, PERSISTENT, on
from tests.helpers import configure, contents, exported, files_holding, lines
from tests.talks import Talk


@pytest.fixture
def memory(open_memory, variables, home):
    configure(home, ALLOW)
    return open_memory(**variables, OMNI_RECALL_PROVIDER="none")


def ids(items):
    return [item["id"] for item in items]


def reply_of(exchange):
    return turn_ids(exchange)[1]


def states(memory):
    return {id: row.get("state", "live") for id, row in exported(memory).items()}


def hidden(memory):
    return {id for id, state in states(memory).items() if state == "forgotten"}


@on(*PERSISTENT)
def test_either_id_is_the_whole_exchange(memory, clock):
    talk = Talk(memory)
    exchange, unanswered = talk.say("Which port?", "It is 8080."), talk.say("Hello?", None)
    reply, first = reply_of(exchange), "User: Which port?\nAssistant: It is 8080."
    assert memory.get(reply) == memory.get(exchange)
    assert (memory.get(reply)["id"], memory.get(reply)["content"]) == (exchange, first)
    assert memory.get(reply_of(unanswered))["content"] == "User: Hello?"

    second = first.replace("8080", "9090")
    assert memory.update(reply, second)["id"] == exchange
    memory.update(exchange, "Assistant: No port.")
    memory.update(exchange, "None at all.")
    wordings = ["Assistant: None at all.", "Assistant: No port.", second, first]
    assert contents(memory.history(exchange)) == wordings
    memory.update(reply, first, title="Ports")
    assert contents(memory.history(reply)) == [first, *wordings]
    with pytest.raises(UsageError, match="no words"):
        memory.update(exchange, "User: \nAssistant: ")

    assert memory.forget(reply) == [exchange] and hidden(memory) == {exchange, reply}
    assert [(i["id"], i["content"]) for i in memory.recoverable()] == [(exchange, first)]
    assert memory.recover(reply) == [exchange] and not hidden(memory)

    assert memory.lock_capsule(id=reply, until="2d")["id"] == exchange
    assert ids(memory.capsules()) == [exchange] and memory.fetch("port 8080") == []
    assert memory.unseal_capsule(reply, force=True)["content"] == first
    memory.lock_capsule(id=exchange, until="2d")
    clock.advance(days=3)
    assert memory.get(reply)["content"] == first and memory.get(reply)["captured"]

    assert memory.forget(reply, purge=True) == [exchange]
    assert set(states(memory)) == {unanswered}


@on("memory")
def test_an_exchange_is_no_note(open_memory, variables):
    memory = open_memory(**variables)
    fact = "The staging database listens on port 6543"
    talk = Talk(memory)
    exchange = talk.say(fact, fact)
    stored = memory.store(fact, "context")
    assert stored["status"] == "stored"
    talk.note(exchange, "Lunch is at noon")
    assert ids(memory.cluster(stored["id"], 0.5)) == [stored["id"]]
    recalled = memory.recall(fact, 10, expand=True) + memory.recall("When is lunch?", expand=True)
    assert not [item for item in recalled if "link" in item and "captured" in item]
    assert memory.sync(f"User: {fact}")["status"] == "stored"
    for refused in (
        lambda: memory.cluster(exchange),
        lambda: memory.store("Port 1", "context", merge_ids=[exchange]),
        lambda: memory.sync("Port 1", replaces=reply_of(exchange)),
    ):
        with pytest.raises(UsageError, match="is an exchange"):
            refused()


@on(*PERSISTENT)
def test_a_note_takes_its_exchange_and_an_exchange_its_notes(memory, caplog):
    talk = Talk(memory)
    exchange, other = talk.say("I use tabs and I am vegan"), talk.say("Thanks")
    tabs, vegan = talk.note(exchange, "Uses tabs"), talk.note(exchange, "Is vegan")
    turns = set(turn_ids(exchange))
    assert memory.forget(tabs) == [tabs, exchange] and hidden(memory) == {tabs, *turns}
    assert f"1 exchange ({exchange})" in caplog.text
    assert memory.forget(vegan) == [vegan]
    # The exchange says both, so it waits for both.
    assert memory.recover(tabs) == [tabs] and hidden(memory) == {vegan, *turns}
    assert memory.recover(vegan) == [vegan, exchange] and not hidden(memory)

    assert set(memory.forget(exchange)) == {exchange, tabs, vegan}
    memory.forget(vegan)
    assert memory.recover(exchange) == [exchange, tabs] and hidden(memory) == {vegan}

    memory.recover(vegan)
    memory.forget(tabs)
    assert memory.forget(vegan, purge=True) == [vegan, exchange]
    assert memory.recover(tabs) == [tabs]
    assert memory.forget(tabs, purge=True) == [tabs]
    assert set(states(memory)) == set(turn_ids(other))


@on("memory")
def test_a_note_of_format_1_finds_its_exchange(memory):
    talk, fork = Talk(memory), Talk(memory, "fork")
    first, second, third = (talk.say(f"Fact {n}") for n in range(3))
    during = (talk.time - timedelta(minutes=2, seconds=30)).isoformat()
    notes = {
        first: talk.note(first, "Undated, in the global scope", {}, created_at="2030-05-05"),
        second: talk.note(second, "Said mid-work", {"turn": "another"}, created_at=during),
        third: talk.note(third, "Kept from a fork", {"conversation": fork.name}),
    }
    for exchange, note in notes.items():
        assert memory.forget(note) == memory.recover(note) == [note, exchange]
        assert memory.forget(exchange, purge=True) == [exchange, note]


@on("memory")
def test_a_merged_or_repeated_note_takes_every_exchange_that_said_it(memory, caplog):
    one, two = Talk(memory), Talk(memory, "two", day=2)
    first, again, other = one.say("I use tabs"), two.say("I use tabs"), two.say("And vim")
    tabs, vim = one.note(first, "Uses tabs"), two.note(other, "Uses vim")
    link = two.turns[again]["metadata"] | {"exchange": again}
    assert memory.sync("Uses tabs", metadata=link)["id"] == tabs
    assert memory.forget(tabs) == memory.recover(tabs) == [tabs, first, again]
    assert memory.forget(again) == memory.recover(again) == [again]

    merged = memory.store("Uses tabs in vim", "context", merge_ids=[tabs, vim])["id"]
    assert memory.forget(other) == memory.recover(other) == [other]
    assert f"Left {merged}" in caplog.text
    assert {*memory.forget(merged)} == {*memory.recover(merged)} == {merged, first, again, other}
    assert len(memory.forget(merged, purge=True)) == 6 and not states(memory)


@on("memory")
def test_metadata_cannot_point_a_forget_at_another_row(memory):
    bystander = memory.sync("A note of its own")["id"]
    link = {"conversation": "x", "turn": ["y"], "exchange": bystander}
    note = memory.sync("It names that note", metadata=link)["id"]
    assert memory.forget(note, purge=True) == [note]
    assert set(states(memory)) == {bystander}


@on("memory")
def test_recovering_in_any_order_restores_every_row(memory):
    talks = Talk(memory), Talk(memory, "two", day=2)
    names = [talk.name for talk in talks]
    for talk in talks:
        for n in range(2):
            names.append(exchange := talk.say(f"{talk.name} {n}"))
            names += (talk.note(exchange, f"{exchange} {each}") for each in "ab")
    talks[0].note(names[2], "An archived note", state="archived")
    before, chance = states(memory), random.Random(1)
    for _ in range(12):
        chosen = chance.sample(names, 4)
        for name in chosen:
            memory.forget(name)
        for name in chance.sample(chosen, 4):
            assert name.startswith("claude") or name in hidden(memory)
            memory.recover(name)
        assert states(memory) == before, chosen


@on(*ENGINES)
def test_one_command_forgets_a_conversation(memory, tmp_path):
    talk, other = Talk(memory), Talk(memory, "two", day=2)
    first, second, third = (talk.say(f"Step {n}") for n in range(3))
    note, kept = talk.note(second, "A note"), other.say("Elsewhere")
    memory.forget(third)
    moved = tmp_path / "one.jsonl"
    for name, flag in (
        (note, True),
        (talk.name, False),
        ("one", False),
        (talk.transcript, False),
        (moved, True),
    ):
        assert memory.forget(name, conversation=flag) == [first, second, note]
        listed = memory.recoverable()
        assert ids(listed) == [third, talk.name]
        assert listed[1]["content"].startswith("A conversation of 2 exchanges and 1 note. User:")
        assert [each["name"] for each in memory.conversations()] == [other.name]
        assert memory.recover(name, conversation=flag) == [first, second, note]
    memory.forget(first, conversation=True)
    assert memory.recover(second) == [second, note]
    memory.lock_capsule(id=note)
    assert set(memory.forget("one", purge=True)) == {first, second, third, note}
    assert set(states(memory)) == set(turn_ids(kept))


@on("memory")
def test_a_name_that_fits_no_conversation_or_two_is_refused(memory):
    Talk(memory).say("Hello")
    codex = Talk(memory, day=2)
    codex.name = "codex:one"
    codex.say("Hello")
    with pytest.raises(UsageError, match="fits claude-code:one and codex:one"):
        memory.forget("one")
    with pytest.raises(UsageError, match="not taken from a conversation"):
        memory.forget(memory.sync("A note")["id"], conversation=True)
    for name in ("", "on", "claude-code:", "/transcripts", "/transcripts/gone.jsonl"):
        for flag in (False, True):
            with pytest.raises(NotFoundError):
                memory.forget(name, conversation=flag, purge=True)
    memory.sync_vault("one", "a value")
    assert memory.forget("one") == ["vault:one"]


@on("sqlite", "markdown")
def test_a_purge_reaches_the_backups(memory, home):
    talk = Talk(memory)
    exchange, later = talk.say("I take zolpidem", "Noted: zolpidem."), talk.say("And quetiapine")
    note, sibling = talk.note(exchange, "Takes zolpidem"), talk.note(exchange, "Sleeps badly")
    backup = memory.backup()["path"]
    memory.forget(note, purge=True)
    assert not files_holding(home, ["zolpidem"])
    memory.restore(backup)
    assert set(states(memory)) == {sibling, *turn_ids(later)}
    memory.forget(sibling, purge=True, conversation=True)
    assert not files_holding(home, ["quetiapine", "Sleeps"])

    only_there = Talk(memory, "two").say("And lithium")
    memory.restore(backup)  # which keeps what it replaces
    assert memory.forget("two", purge=True) == [only_there]
    assert not files_holding(home, ["lithium"])


@on(*PERSISTENT)
def test_conversations_are_listed_and_counted_apart(memory, clock):
    old, new = Talk(memory), Talk(memory, "two", day=20)
    first, _, gone = old.say("修复\n部署脚本"), old.say(None, "A reply alone"), old.say("Gone")
    new.say("Hello")
    Talk(memory, "three", scope="shop").say("In a project")
    old.note(first, "A note")
    memory.forget(gone)
    latest, earlier = memory.conversations()
    assert (latest["name"], earlier["name"], earlier["id"]) == (new.name, old.name, first)
    assert (earlier["exchanges"], earlier["opening"]) == (2, "修复 部署脚本")
    assert earlier["started"] < earlier["ended"]
    assert memory.conversations(limit=1) == memory.conversations(days=150) == [latest]
    assert [each["scope"] for each in memory.conversations(scope="shop")] == ["global"] * 2 + [
        "shop"
    ]
    stats = memory.stats()
    assert (stats["conversations"], stats["exchanges"], stats["hidden"]) == (3, 4, {"forgotten": 1})
    assert (stats["memories"], stats["types"], stats["growth"]) == (1, {"fact": 1}, {"2030-01": 1})
    turns = [row for row in exported(memory).values() if row["kind"] == "captured"]
    assert stats["conversation_bytes"] == sum(len(row["content"].encode()) for row in turns)


@on(*ENGINES)
def test_around_gives_the_neighbours_in_order(memory, tmp_path):
    talk = Talk(memory)
    late = [talk.say(f"Step {n}") for n in range(3, 6)]
    talk.time -= timedelta(hours=1)  # a backfill stores the start last
    said = [talk.say("Step 0"), talk.say("Step 1", None), talk.say("Step 2"), *late]
    Talk(memory, "two").say("At the same time")
    assert ids(memory.get(reply_of(said[2]), 1)) == said[1:4]
    memory.forget(said[3])
    assert ids(memory.get(said[4], around=2)) == [said[1], said[2], said[4], said[5]]
    assert memory.get(said[0], 10**30)[-1]["content"] == "User: Step 5\nAssistant: Done."
    assert memory.get(said[0], 0) == [memory.get(said[0])]

    turns = [f"{name}: I say {n}" for n, name in enumerate(["Ana", "Bo"] * 3)]
    memory.import_file(lines(*({"content": turn, "source": "chat"} for turn in turns)))
    by_text = {item["content"]: item["id"] for item in memory.fetch()}
    assert contents(memory.get(by_text[turns[2]], 1)) == turns[1:4]
    note = memory.sync("A note")["id"]
    assert ids(memory.get(note, 3)) == [note]

    sections = (f"# Part {n}\n\n" + f"Words of section {n}. " * 40 for n in range(4))
    (tmp_path / "guide.md").write_text("\n\n".join(sections))
    chunks = memory.get(memory.batch_sync_doc("guide.md")["id"], 9)
    assert [chunk["content"][:6] for chunk in chunks] == [f"Part {n}" for n in range(4)]
    memory.forget(chunks[1]["id"])
    assert memory.get(chunks[2]["id"], 1) == [chunks[0], *chunks[2:]]
    with pytest.raises(RecallError, match="0 or more"):
        memory.get(note, -1)


@on(*PERSISTENT)
def test_hygiene_archives_the_oldest_unused_exchanges_and_nothing_else(
    open_memory, variables, home, clock, monkeypatch
):
    monkeypatch.setattr(archiving, "_PAGE", 3)
    configure(home, f"{ALLOW}[memory.hygiene]\nmax_exchanges = 3\nmax_memories = 1")
    memory = open_memory(**variables, OMNI_RECALL_PROVIDER="none")
    talk = Talk(memory, created_at="2030-01-01T00:00:00Z")  # as some exports date every turn
    said = [talk.say(text) for text in ("walrus", "narwhal", "again", "again", "again", "again")]
    clock.advance(days=2000)
    note = memory.sync("A note")["id"]
    memory.fetch("walrus")
    plan = memory.hygiene(dry_run=True)
    assert set(states(memory).values()) == {"live"}
    assert memory.hygiene() == plan | {"dry_run": False}
    assert plan["archived_exchanges"] == said[1:4]
    assert not plan["folded"] + plan["compacted"] + plan["archived"]
    assert "state" not in memory.get(note) and memory.recoverable() == []
    assert memory.fetch("narwhal")[0]["state"] == "archived"

    memory.forget(talk.name)
    memory.recover(talk.name)
    assert memory.conversations()[0]["archived"] == 3
    assert memory.recover(talk.name) == said[1:4]


@on("memory")
def test_the_daily_run_keeps_to_the_cap(open_memory, variables, home):
    configure(home, "[memory.hygiene]\nmax_exchanges = 1")
    memory = open_memory(**variables, OMNI_RECALL_PROVIDER="none")
    talk = Talk(memory)
    old, new = talk.say("Old"), talk.say("New")
    assert daily_upkeep(memory._workspace)
    assert [memory.get(id).get("state") for id in (old, new)] == ["archived", None]
    memory.recover(old)
    assert memory.hygiene()["archived_exchanges"] == [new]
