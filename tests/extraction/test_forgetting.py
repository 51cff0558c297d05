"""What was forgotten or purged stays away, whatever a later capture reads."""

import shutil

import pytest

from tests.agents.agent import Conversation
from tests.captured import ALLOW
from tests.conftest import PERSISTENT, on
from tests.helpers import configure, exported, files_holding

RULE = "From now on, always use pnpm for the walrus repos."
either_way = pytest.mark.parametrize("purge", [False, True])


@pytest.fixture
def memory(open_memory, variables, home):
    configure(home, ALLOW)
    return open_memory(**variables, OMNI_RECALL_PROVIDER="none")


def talk(folder, *prompts, conversation=None):
    conversation = conversation or Conversation(None, folder, folder)
    for prompt in prompts:
        conversation.write("user", prompt)
        conversation.write("assistant", f"Understood: {prompt.split()[-2]}.")
    return conversation


def fork(conversation):
    forked = Conversation(None, conversation.folder, conversation.folder)
    text = conversation.transcript.read_text()
    forked.transcript.write_text(text.replace(conversation.session, forked.session))
    return forked


def visible(memory):
    return " ".join(row["content"] for row in exported(memory).values() if "state" not in row)


@on(*PERSISTENT)
@either_way
def test_no_grown_forked_or_copied_transcript_brings_it_back(memory, tmp_path, home, purge):
    first = talk(tmp_path, RULE, "Rename the narwhal module", "Rename the beluga module")
    _, narwhal, _, note = memory.capture(first.transcript)
    memory.forget(note, narwhal, purge=purge)
    copy = shutil.copy(
        talk(tmp_path, "Fix the orca test", conversation=first).transcript, tmp_path / "copy.jsonl"
    )
    for path in (first.transcript, fork(first).transcript, copy):
        memory.capture(path)
        memory.capture(path, scope="another")
    assert "walrus" not in visible(memory) and "narwhal" not in visible(memory)
    assert visible(memory).count("beluga") == visible(memory).count("orca") == 2

    first.write("user", "Forget this conversation about the dugong")
    memory.forget(first.transcript, purge=purge)
    first.write("assistant", "I forgot the dugong.")
    talk(tmp_path, "Now fix the manatee test", conversation=first)
    for path in (first.transcript, fork(first).transcript, copy):
        memory.capture(path)
    assert visible(memory) == "User: Now fix the manatee test Assistant: Understood: manatee."
    assert ("walrus" in str(exported(memory))) != purge
    assert not (purge and files_holding(home, ["walrus", "narwhal", "beluga"]))


@on("memory")
@either_way
def test_a_fact_said_in_two_conversations_goes_from_both(memory, tmp_path, purge):
    *_, note = memory.capture(talk(tmp_path, RULE).transcript)
    assert len(memory.capture(talk(tmp_path, RULE).transcript)) == 1
    assert len(memory.forget(note, purge=purge)) == 3 and not visible(memory)


@on("memory")
@pytest.mark.parametrize("then", ["nothing", "recover", "purge"])
@pytest.mark.parametrize("whole", [False, True])
def test_it_holds_for_exchanges_that_are_only_captured_later(memory, tmp_path, then, whole):
    conversation = talk(tmp_path, RULE, "Rename the beluga module")
    (note,) = memory.extract(conversation.transcript)["memories"]
    name = conversation.session if whole else memory.merge(note["id"], "Use pnpm")["id"]
    memory.forget(name)
    if then == "recover":
        memory.recover(name)
    elif then == "purge":
        memory.forget(name, purge=True)
    memory.capture(conversation.transcript)
    assert ("Understood: walrus" in visible(memory)) == (then == "recover")
    assert ("beluga" in visible(memory)) == (then == "recover" or not whole)
