"""What capture leaves out, takes back and never stores twice."""

import json
from dataclasses import replace

import pytest

from omni_recall.agents.hooks import capturing
from omni_recall.agents.hooks.conversations import Conversation
from omni_recall.agents.hooks.payload import Payload
from omni_recall.capture.identity import format_1_id
from omni_recall.capture.transcripts import read_transcript
from omni_recall.records import Record
from omni_recall.storage.batch import Batch
from tests.conftest import PERSISTENT, on
from tests.helpers import contents, files_holding, lines, wait_until

HOME, TABS, PNPM = "I live at 12 Quokka Street.", "I prefer tabs.", "We decided to use pnpm."
CAUSE = "The root cause is the Quokka heating."
both_ways = pytest.mark.parametrize("verbatim", [False, True])


@pytest.fixture
def memory(open_memory, variables):
    return open_memory(**variables, OMNI_RECALL_PROVIDER="none")


@pytest.fixture
def session(tmp_path):
    """Writes a Claude Code session in which the user and the assistant take turns."""

    def write(name, *texts, day=1):
        path = tmp_path / f"{name}.jsonl"
        turns = (
            {
                "type": "assistant" if n % 2 else "user",
                "uuid": f"{name}-{n}",
                "sessionId": name,
                "timestamp": f"2030-06-0{day}T10:00:{n:02}.123Z",
                "message": {"content": text},
            }
            for n, text in enumerate(texts)
        )
        path.write_bytes(lines(*turns))
        return path

    return write


@on("sqlite")
@both_ways
@pytest.mark.parametrize("step", [1, 2, 99])
@pytest.mark.parametrize(
    "private",
    [
        [f"Don't remember this: {HOME}", CAUSE],
        [HOME, CAUSE, "That was off the record.", CAUSE],
        ["Off the record from now on.", "Fine.", HOME, CAUSE, HOME, CAUSE],
        [f"<private>{HOME}</private>", CAUSE],
    ],
)
def test_an_opt_out_holds_however_the_runs_fall(memory, session, home, private, step, verbatim):
    texts = [TABS, "Noted.", *private, f"Back on the record. {PNPM}", "Good."]
    for end in range(step, len(texts) + step, step):
        memory.extract(session("a", *texts[:end]), verbatim=verbatim)
    memory.extract(session("early-fork", *texts[:4]), verbatim=verbatim)
    stored = " ".join(contents(memory.fetch()))
    assert TABS in stored and PNPM in stored
    assert not files_holding(home, ["Quokka", "quokka"])


@on(*PERSISTENT)
def test_a_named_fact_is_forgotten_once_and_a_whole_conversation_erased(memory, session):
    own = memory.sync(f"By hand: {HOME}")["id"]
    memory.extract(session("a", HOME, "Ok.", "My sister lives at 12 Quokka Street."))
    (note,) = (item["id"] for item in memory.fetch() if item["content"] == f"User: {HOME}")
    before = {item["id"] for item in memory.fetch()}
    request = "Please forget that I live at 12 Quokka Street."
    memory.extract(session("b", request, day=2))
    assert {item["id"] for item in memory.fetch()} == before - {note} and own in before
    memory.recover(note)
    memory.extract(session("fork", request, day=2))
    texts = [TABS, "Ok.", PNPM, "Ok.", "Don't remember this conversation.", "Ok.", "I like tea."]
    for end in (4, 7):
        memory.extract(session("c", *texts[:end], day=3))
    assert {item["id"] for item in memory.fetch()} == before


@on("sqlite")
def test_turns_that_follow_one_another_on_stdin(memory):
    for text in (TABS, HOME, "Forget what I just said."):
        memory.extract(text.encode(), follows="chat")
    assert contents(memory.fetch()) == [f"User: {TABS}"]


@on("sqlite")
def test_a_reply_taken_ahead_of_its_transcript_is_taken_back_too(memory, session):
    path = session("a", TABS, "Ok.")
    memory.extract(path)
    memory.extract(f"Assistant: {CAUSE}".encode(), follows=str(path))
    assert len(memory.fetch()) == 2
    memory.extract(session("a", TABS, "Ok.", "Why is it cold?", CAUSE, "Forget what I just said."))
    assert contents(memory.fetch()) == [f"User: {TABS}"]


CHANGES = {
    "forgotten": lambda memory, note: memory.forget(note),
    "purged": lambda memory, note: memory.forget(note, purge=True),
    "reworded": lambda memory, note: memory.update(note, "Moved away"),
    "replaced": lambda memory, note: memory.sync("Moved away", replaces=note),
}


def store_as_format_1(memory, path, verbatim):
    (turn,) = read_transcript(path).turns
    content, category = f"User: {turn.text}", "conversation" if verbatim else "fact"
    link = {"conversation": turn.conversation, "turn": turn.key, "role": "user"}
    note = Record(format_1_id("", turn, content), content, turn.time, category=category)
    batch = Batch(memory._workspace)
    batch.write(replace(note, metadata=link))
    batch.commit()


@on(*PERSISTENT)
@pytest.mark.parametrize(("verbatim", "released"), [(False, False), (True, False), (False, True)])
def test_a_fork_brings_nothing_back(memory, session, verbatim, released):
    for day, (name, change) in enumerate(CHANGES.items(), 1):
        text = f"I live at {day} Quokka Street."
        if released:
            store_as_format_1(memory, session(name, text, day=day), verbatim)
        else:
            memory.extract(session(name, text, day=day), verbatim=verbatim)
        fork = session(f"{name}-fork", text, day=day)
        assert memory.extract(fork.read_bytes(), verbatim=verbatim)["memories"] == []
        (note,) = (item["id"] for item in memory.fetch() if text in item["content"])
        change(memory, note)
        assert memory.extract(fork, verbatim=verbatim)["memories"] == []
        assert memory.extract(session(f"{name}-again", text, day=9), verbatim=verbatim)["memories"]


@on("sqlite")
def test_a_turn_that_was_a_duplicate_does_not_undo_a_forget(memory, session):
    note = memory.sync(f"User: {HOME}")["id"]
    memory.extract(session("a", HOME))
    memory.forget(note)
    assert memory.extract(session("fork", HOME))["memories"] == []


@on("sqlite")
def test_a_codex_fork_that_dates_its_copies_anew(memory):
    def rollout(opened, said, **session):
        message = {"type": "user_message", "message": HOME}
        return lines(
            {"timestamp": f"2030-06-01T{opened}Z", "type": "session_meta", "payload": session},
            {"timestamp": f"2030-06-01T{said}Z", "type": "event_msg", "payload": message},
        )

    (note,) = memory.extract(rollout("10:00:00", "10:00:09", id="a"))["memories"]
    memory.forget(note["id"])
    for said, stored in (("11:00:00", 0), ("11:05:00", 1)):
        fork = rollout("11:00:00", said, id="b", forked_from_id="a")
        assert len(memory.extract(fork)["memories"]) == stored


def test_hooks_keep_a_private_exchange_that_the_transcript_lacks_from_any_service(
    open_memory, service, session, home, monkeypatch
):
    monkeypatch.setattr(capturing, "_LAG_SECONDS", 0)
    memory, conversation = open_memory(**service.variables), Conversation(home, "a")
    payload = Payload("stop", home, "a", "", "", session("a", TABS, "Ok."), CAUSE, False)

    def searched(prompt):
        return capturing.searchable_part(replace(payload, prompt=prompt), conversation)

    assert searched(f"Any tips?<private>{HOME}</private>") == "Any tips?"
    capturing.capture_transcript(memory, payload, conversation)
    assert contents(memory.fetch()) == [f"User: {TABS}"] and "Quokka" not in str(service.texts)
    prompts = ["Let's go off the record.", HOME, "Back on the record.", TABS]
    assert [*map(searched, prompts)] == ["", "", *prompts[2:]]


def test_extract_says_that_it_redacted_but_a_hook_leaves_no_complaint(open_shell, session, home):
    shell = open_shell(OMNI_RECALL_PROVIDER="none")
    path = session("a", "I prefer tea, and my pw is " + "Jc5s" * 2, "Ok.")
    assert "Replaced 1 secret" in shell.run("extract", path, "--dry-run").stderr
    shell("hook", "stop", stdin=json.dumps({"session_id": "a", "transcript_path": str(path)}))
    wait_until(lambda: list(home.rglob("*.own")))  # the hook's last step
    assert "[redacted]" in shell("fetch", "none") and not list(home.rglob("hooks/*"))
