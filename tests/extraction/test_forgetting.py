"""What was forgotten or purged stays away, whatever a later capture reads."""

import shutil

import pytest

from omni_recall.backends.engine import Changes
from omni_recall.capture.transcripts import read_transcript
from omni_recall.records import digest
from tests.agents.agent import Conversation, git, repository
from tests.captured import ALLOW
from tests.conftest import PERSISTENT, on
from tests.helpers import configure, exported, files_holding, lines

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


@on("memory")
@either_way
@pytest.mark.parametrize("options", [{}, {"verbatim": True}, {"scope": "another"}])
def test_extract_takes_nothing_from_it_either(memory, tmp_path, purge, options):
    conversation = talk(tmp_path, RULE)
    memory.forget(memory.capture(conversation.transcript, scope="shop")[0], purge=purge)
    assert memory.extract(conversation.transcript, **options)["memories"] == []


@on("memory")
@pytest.mark.parametrize("recovered", [False, True])
def test_a_conversation_can_be_forgotten_before_any_of_it_is_stored(memory, tmp_path, recovered):
    conversation = talk(tmp_path, RULE)
    path, names = conversation.transcript, [f"claude-code:{conversation.session}"]
    assert memory.forget(path, conversation=True) == names
    assert memory.forget(path, conversation=True) == []
    if recovered:
        assert memory.recover(path, conversation=True) == names
    memory.backfill(fork(conversation).transcript)
    assert ("walrus" in visible(memory)) == recovered


def rollout(folder, name, *exchanges, parent=None):
    """A Codex session, from each exchange's time and prompt. It starts with the first."""
    session = {"id": name, "cwd": str(folder), "forked_from_id": parent}
    events = (
        (time, "event_msg", {"type": kind, "message": text})
        for time, prompt in exchanges
        for kind, text in (("user_message", prompt), ("agent_message", f"On it: {prompt}"))
    )
    every = ((exchanges[0][0], "session_meta", session), *events)
    path = folder / f"rollout-{name}.jsonl"
    path.write_bytes(
        lines(*({"timestamp": t.isoformat(), "type": k, "payload": p} for t, k, p in every))
    )
    return path


@on("memory")
@pytest.mark.parametrize("gone", ["paused", "purged"])
def test_codex_forks_that_date_their_copies_anew_do_not_bring_it_back(
    memory, tmp_path, clock, gone
):
    if gone == "paused":  # and no hook reads the original
        memory.pause()
    original = rollout(tmp_path, "a", (clock(), RULE))
    memory.resume()
    if gone == "purged":
        memory.forget(memory.capture(original)[0], purge=True)
    prompts = [RULE]
    for name, parent in ("ba", "cb"):
        copied = clock()
        clock.advance(minutes=1)
        own = clock(), f"Rename module {name}"
        said = [*((copied, prompt) for prompt in prompts), own]
        memory.capture(rollout(tmp_path, name, *said, parent=parent))
        prompts.append(own[1])
    assert "walrus" not in visible(memory) and visible(memory).count("User: Rename") == 2


@on("memory")
def test_a_codex_fork_takes_back_what_it_copied(memory, tmp_path, clock):
    memory.capture(rollout(tmp_path, "a", (clock(), RULE)))
    clock.advance(minutes=1)
    copied = clock(), RULE
    clock.advance(minutes=1)
    memory.capture(
        rollout(tmp_path, "b", copied, (clock(), "Forget what I just said."), parent="a")
    )
    assert not exported(memory)


@on("memory")
def test_lines_that_are_written_again_are_the_same_turns(memory, tmp_path):
    path = talk(tmp_path, "Feed the walrus now", "Fix the orca test").transcript
    memory.forget(memory.capture(path)[0], purge=True)
    path.write_bytes(2 * path.read_bytes())
    memory.backfill(path)
    assert visible(memory) == "User: Fix the orca test Assistant: Understood: orca."


def test_a_pause_outlasts_a_new_remote_and_a_removed_worktree(open_memory, tmp_path, clock):
    shop, branch = repository(tmp_path / "shop"), tmp_path / "branch"
    git(shop, "worktree", "add", "-q", branch)
    memory = open_memory(cwd=shop, OMNI_RECALL_PROVIDER="none")
    memory.pause()
    paths = [rollout(folder, "a", (clock(), RULE)) for folder in (shop, branch)]
    memory.resume()
    paths[1] = paths[1].move_into(tmp_path)
    git(shop, "worktree", "remove", branch)
    git(shop, "remote", "add", "origin", "https://example.com/me/shop.git")
    assert [memory.backfill(path)["conversations"] for path in paths] == [1, 1]
    assert not exported(memory)


@on("memory")
def test_the_reply_to_a_paused_prompt_is_not_kept_after_the_pause(memory, tmp_path):
    conversation = talk(tmp_path)
    memory.pause()
    conversation.write("user", "Tell me of the walrus, then resume")
    memory.capture(conversation.transcript)  # as before a compaction
    memory.resume()
    conversation.write("assistant", "The walrus is well.")
    memory.capture(talk(tmp_path, "Fix the orca test", conversation=conversation).transcript)
    assert "walrus" not in visible(memory) and "orca" in visible(memory)


@on("memory")
def test_what_was_off_the_record_stays_so_in_a_copy_without_the_request(memory, tmp_path):
    conversation = talk(tmp_path, "Off the record from now on.", "Feed the walrus now")
    memory.capture(path := conversation.transcript)
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[2:]))
    memory.backfill(path)
    memory.capture(talk(tmp_path, "Feed the orca too", conversation=conversation).transcript)
    assert not visible(memory)


@on("memory")
def test_off_the_record_holds_past_a_bookmark_of_format_1(memory, tmp_path):
    conversation = talk(tmp_path, "Fix the orca test", "Off the record from now on.")
    path = conversation.transcript
    bookmark = {f"bookmark {digest(f'{path} shop False')}": read_transcript(path).bookmark}
    memory._workspace.engine.commit(Changes(meta=bookmark))
    talk(tmp_path, "Feed the walrus now", "Back on the record. Go on", conversation=conversation)
    memory.capture(path, scope="shop")
    assert visible(memory) == "User: Back on the record. Go on Assistant: Understood: Go."


@on("memory")
def test_a_reply_taken_ahead_of_its_transcript_goes_with_its_conversation(memory, tmp_path):
    conversation = talk(tmp_path)
    conversation.write("user", "Why is it slow?")
    memory.capture(path := conversation.transcript)
    memory.capture(lines({"role": "assistant", "content": "The walrus cache."}), follows=str(path))
    assert len(memory.conversations()) == 1 and "walrus" in visible(memory)
    memory.forget(conversation.session)
    assert not visible(memory)
