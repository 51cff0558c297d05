"""A secret that a prompt gave away, and that a reply repeats with nothing to show what it is."""

from dataclasses import replace

import pytest

from omni_recall.agents.hooks import capturing, conversations
from omni_recall.agents.hooks.payload import Payload
from tests.agents.agent import Conversation
from tests.helpers import exported, files_holding, lines

SECRET = "qZ4spoken9Mark"
PROMPT, REPLY = f"The wiki's password is {SECRET}", f"I logged in with {SECRET} just now."


@pytest.fixture
def memory(open_memory):
    return open_memory(OMNI_RECALL_PROVIDER="none")


@pytest.fixture
def talk(tmp_path):
    return Conversation(None, tmp_path, tmp_path)


def test_it_is_known_again_after_much_tool_output(memory, talk, home):
    talk.write("user", PROMPT), talk.write("assistant", "Noted.")
    memory.capture(talk.transcript)
    talk.write("user", "Log in")
    output = {"type": "tool_result", "content": "A line of output. " * 20_000}
    with talk.transcript.open("ab") as file:
        file.write(lines({"type": "user", "message": {"content": [output]}}))
    talk.write("assistant", REPLY)
    memory.capture(talk.transcript)
    assert "in with [redacted]" in str(exported(memory)) and not files_holding(home, [SECRET])


def test_the_reply_waits_for_a_transcript_that_lacks_the_prompt(memory, talk, home, monkeypatch):
    monkeypatch.setattr(capturing, "_LAG_SECONDS", 0)
    kept = conversations.Conversation(home, talk.session)
    stop = Payload("stop", home, talk.session, "", "", talk.transcript, REPLY, False)
    talk.write("user", "Hello"), talk.write("assistant", "Hi.")
    capturing.searchable_part(replace(stop, prompt=PROMPT), kept)
    capturing.capture_transcript(memory, stop, kept)
    talk.write("user", PROMPT), talk.write("assistant", REPLY)
    capturing.capture_transcript(memory, stop, kept)
    assert "in with [redacted]" in str(exported(memory)) and not files_holding(home, [SECRET])
