"""Conversations from hook to hook, with the hooks run in this process."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.agents.hooks import capturing
from omni_recall.agents.hooks.handling import handle
from omni_recall.api.connections import Connections
from omni_recall.capture.transcripts import Turn
from omni_recall.capture.trimming import LONGEST_TURN, replys_words, users_words
from omni_recall.errors import StorageError
from omni_recall.exchanges import ASSISTANT, USER, halves, labelled, turn_ids
from omni_recall.resident.console import Captured
from tests.agents.agent import Conversation, holds_no_memory, repository
from tests.conftest import ENGINES, on
from tests.helpers import configure, contents, exported, files_holding
from tests.shell import clean_environment

BATCH = ("the importer runs out of memory, batch its inserts", "It now inserts 250 rows at a time.")
LARGER = ("actually no, make it 500", "Done.")
CAUSE = (
    "why do thumbnails come out rotated",
    "The resizer drops the EXIF orientation tag, so I now rotate the pixels before saving.",
)
ROUTINE = ("run the tests", "All pass.")
ASK_BATCH = "how many rows does the importer insert at a time?"
ASK_CAUSE = "avatars are sideways after resizing, have we seen this before?"
pytestmark = pytest.mark.usefixtures("no_lag")


@pytest.fixture
def no_lag(monkeypatch):
    monkeypatch.setattr(capturing, "_LAG_SECONDS", 0)


@pytest.fixture
def answers():
    return []


@pytest.fixture
def converse(home, variables, project, tmp_path, answers):
    environment = clean_environment(OMNI_RECALL_HOME=home, **variables)

    def fire(event, data):
        console = Captured(environment, str(project), data.encode())
        handle(event, console, connections)
        answers.append(console.output.decode().strip())
        return answers[-1]

    def open_(*exchanges, folder=project):
        talk = Conversation(fire, folder, tmp_path)
        for said, reply in exchanges:
            talk.write("user", said)
            talk.reply(reply)
        return talk

    with closing(Connections()) as connections:
        yield open_


@pytest.fixture
def memory(open_memory, variables, project, clock):
    clock.now = datetime.now(UTC)
    return open_memory(cwd=project, **variables)


def captured(memory):
    return [row["content"] for row in exported(memory).values() if row["kind"] == "captured"]


def append(talk, **fields):
    line = {"uuid": str(uuid4()), "sessionId": talk.session, **fields}
    with talk.transcript.open("a") as file:
        print(json.dumps({"timestamp": datetime.now(UTC).isoformat(), **line}), file=file)


def use_a_tool(talk, narration):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "cat inputs"}}
    blocks = [{"type": "thinking", "thinking": "musing"}, {"type": "text", "text": narration}, call]
    append(talk, type="assistant", message={"content": blocks})
    result = {"type": "tool_result", "tool_use_id": "t", "content": "its output"}
    append(talk, type="user", message={"content": [result]})


def interject(talk, text):
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": text}
    append(talk, type="attachment", attachment=queued)


@on(*ENGINES)
def test_an_exchange_is_shown_as_one_and_below_what_revised_it(converse, memory):
    talk = converse(CAUSE, BATCH, LARGER, ROUTINE)
    assert talk.ask(ASK_BATCH) == ""  # the agent can still read it
    shown = converse().ask(ASK_BATCH)
    assert shown.index("make it 500 Assistant: Done.") < shown.index("250 rows")
    assert "seems outdated by the line above" in shown and "thumbnails" not in shown
    newer, older = memory.fetch(ASK_BATCH, limit=2)
    assert newer["content"] == f"User: {LARGER[0]}\nAssistant: {LARGER[1]}"
    assert (older["corrected_by"], older["kind"]) == (newer["id"], "conversation")
    assert "EXIF" in converse().ask(ASK_CAUSE)
    assert converse().ask("write a haiku about autumn") == converse().ask("yes") == ""
    assert memory.fetch() == []


@on("sqlite")
def test_a_later_conversation_revises_a_value_but_not_another_subject(converse, memory):
    converse(BATCH, ("limit the preview table", "It shows 20 rows."), ROUTINE)
    converse(("the nightly import is slow", "The importer now inserts 900 rows at a time."))
    converse(("the export is slow", "Exports now stream 70 pages at once."))
    first, second = memory.fetch(ASK_BATCH, limit=2)
    assert "900" in first["content"] and "corrected_by" not in first
    assert "250" in second["content"]


@on("sqlite")
@pytest.mark.parametrize("compacts", [False, True])
def test_only_the_users_words_and_the_closing_reply_are_kept(converse, memory, compacts):
    talk = converse()
    frames = "".join(f'  File "app/step{n}.py", line {n}, in run\n' for n in range(40))
    talk.write("user", f"why this?\nTraceback (most recent call last):\n{frames}KeyError: no 'sku'")
    use_a_tool(talk, "Let me look around.")
    if compacts:
        talk.hook("pre-compact")
    interject(talk, "and leave the fixtures as they are")
    use_a_tool(talk, "Nearly there.")
    talk.reply("The feed renamed that column.")
    talk.hook("stop", last_assistant_message="The feed renamed that column.")
    assert captured(memory) == [
        "User: why this? [pasted, not the user's words: KeyError: no 'sku']\n"
        "User: and leave the fixtures as they are",
        "Assistant: The feed renamed that column.",
    ]
    assert memory.backfill(talk.transcript)["exchanges"] == 0 and len(captured(memory)) == 2


@on("sqlite")
def test_a_summary_is_kept_when_only_a_word_follows_the_last_tool(converse, memory):
    talk = converse()
    talk.write("user", "find the leak")
    use_a_tool(talk, summary := "The pool never closed idle sockets. " * 12)
    talk.reply("Saved.")
    assert captured(memory)[1] == f"Assistant: {summary.strip()}\n\nSaved."


@on("sqlite")
@pytest.mark.parametrize("has_prompt", [False, True])
def test_a_reply_that_the_transcript_lacks_is_kept_once(converse, memory, has_prompt):
    talk = converse(ROUTINE)
    if has_prompt:
        talk.write("user", CAUSE[0])
    talk.hook("stop", last_assistant_message=CAUSE[1])
    assert captured(memory)[-1] == ASSISTANT + CAUSE[1]
    if not has_prompt:
        talk.write("user", CAUSE[0])
    talk.reply(CAUSE[1])
    assert sorted(captured(memory)[2:]) == [ASSISTANT + CAUSE[1], USER + CAUSE[0]]
    assert contents(memory.fetch(ASK_CAUSE)) == [f"{USER}{CAUSE[0]}\n{ASSISTANT}{CAUSE[1]}"]


@on("sqlite")
def test_a_reply_gives_away_neither_a_secret_nor_what_was_off_the_record(converse, memory, home):
    secret = "Jc5s" * 3
    talk = converse(
        (f"log in, my password is {secret}", f"I put {secret} into the form."),
        ("and the other site?", f"There too, {secret} works."),
        ("off the record: I am leaving Quokka Ltd", "Good luck after Quokka."),
        ("my landlord is Wombat & Co", "Wombat, noted."),
        ("forget what I just said", "Wombat is forgotten."),
    )
    talk.write("user", "draft a letter to Numbat")
    use_a_tool(talk, "Drafting.")
    talk.hook("pre-compact")
    interject(talk, "don't remember this")
    talk.reply("The letter to Numbat is ready.")
    assert memory.backfill(talk.transcript)["exchanges"] == 0
    assert len(captured(memory)) == 4 and "I put [redacted] into" in captured(memory)[1]
    assert not files_holding(home, [secret, "Quokka", "Wombat", "Numbat"])


@on("sqlite")
def test_the_opening_hands_off_and_a_compaction_restores(converse, tmp_path):
    first = converse(CAUSE, ROUTINE, BATCH, LARGER, ("commit", "Committed."))
    second = converse()
    opening = second.start()
    assert opening.index("Committed.") < opening.index("500") < opening.index("250")
    assert "All pass" not in opening and "`remember`" in opening
    assert holds_no_memory(converse(folder=repository(tmp_path / "other")).start())
    assert holds_no_memory(first.start("resume"))

    assert first.ask(ASK_CAUSE) == ""
    restored = first.start("compact")
    assert restored.index("500") < restored.index("250") < restored.index("EXIF")
    assert "All pass" not in restored and "Committed." not in restored
    assert "EXIF" in first.ask(ASK_CAUSE)


@on("sqlite")
def test_a_long_conversation_is_restored_within_the_limit(converse):
    talk = converse()
    for number in range(40):
        talk.write("user", f"why does report {number} fail")
        talk.write("assistant", f"Report {number} fails because its view is stale. " * 30)
    talk.hook("pre-compact")
    restored = talk.start("compact")
    assert 4_000 < len(restored) <= 10_000 and "report 39 fail" in restored


@on("sqlite")
def test_a_pause_silences_one_project_and_is_never_made_up_for(converse, memory, clock, tmp_path):
    talk = converse(BATCH)
    clock.now = datetime.now(UTC) - timedelta(seconds=1)
    assert memory.pause() and not memory.pause()
    assert converse().start() == converse().ask(ASK_BATCH) == ""
    talk.write("user", "We decided to sell Quokka Ltd.")
    talk.reply("Quokka it is.")
    unhooked = converse()
    unhooked.write("user", "a word about Wombat")
    converse(CAUSE, folder=repository(tmp_path / "other"))
    clock.now = datetime.now(UTC) - timedelta(seconds=1)
    assert memory.resume() and not memory.resume()

    unhooked.reply("Wombat, yes.")
    talk.write("user", ROUTINE[0])
    talk.reply(ROUTINE[1])
    memory.backfill(tmp_path)
    kept = [text.partition(": ")[2] for text in contents(exported(memory).values())]
    assert kept == [*BATCH, *CAUSE, *ROUTINE]
    assert "250" in converse().ask(ASK_BATCH)


@on("sqlite")
def test_a_damaged_record_of_pauses_stops_capture(converse, memory, home):
    memory.pause()
    (home / "data" / "pauses.json").write_text("[{")
    with pytest.raises(StorageError, match=r"pauses\.json is damaged"):
        converse(BATCH)
    assert captured(memory) == []


@on("sqlite")
def test_the_user_is_told_once_and_can_keep_notes_alone(converse, memory, home, answers):
    converse().start(), converse().start()
    told, again = map(json.loads, answers)
    assert "conversations = false" in told["systemMessage"] and "systemMessage" not in again
    configure(home, "[memory.capture]\nconversations = false")
    converse(("From now on, always answer in French.", "D'accord."))
    assert captured(memory) == [] and "French" in memory.fetch()[0]["content"]


@settings(derandomize=True, max_examples=100)
@given(*[st.lists(st.text() | st.sampled_from(["\n", USER, ASSISTANT, "```"])).map("".join)] * 2)
def test_no_text_can_pose_as_the_other_turn(said, reply):
    turns = (
        labelled(USER, users_words(Turn("user", said, None, "", ""))),
        labelled(ASSISTANT, reply),
    )
    assert halves("\n".join(turns)) == turns


def test_long_code_and_long_replies_are_trimmed():
    code = "\n".join(f"line_{n} = {n}" for n in range(100))
    kept = replys_words(f"Before.\n```python\n{code}\n```\nAfter.")
    assert "line_3" in kept and "line_50" not in kept and kept.endswith("```\nAfter.")
    kept = replys_words(f"Start {'word ' * 9000}end")
    assert len(kept) < LONGEST_TURN + 10 and kept.startswith("Start") and kept.endswith("end")
    assert turn_ids("m-00000000000000ab") == ("m-00000000000000aa", "m-00000000000000ab")
