import json
import os
import socket
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.agents.hooks.frame import framed
from tests.agents.agent import eventually, holds_no_memory, repository
from tests.shell import COMMAND

PORT = "The staging database listens on port 6543"
ASK_PORT = "Which port does the staging database listen on?"
DECISION = "We decided to use RabbitMQ for the order queue."
either_way = pytest.mark.parametrize("resident", ["1", "0"])


def stored(shell, cwd=None, scope="project"):
    return [item["content"] for item in shell.json("fetch", "none", "--scope", scope, cwd=cwd)]


def hook_checks(shell):
    report = json.loads(shell.run("doctor", "--json").stdout)
    return [check for check in report["checks"] if check["name"] == "hooks"]


def recorded(home):
    return " ".join(path.read_text() for path in (home / "hooks").glob("[a-z]*"))


def test_the_opening_fits_and_keeps_instructions_first(user_shell, converse):
    shell = user_shell(OMNI_RECALL_PROVIDER="none")
    shell("sync-instruction", "tone", "Answer in Chinese")
    shell("sync-profile", "role", "Backend engineer")
    notes = (json.dumps({"content": f"Note {n}: " + "部署😀 <a> " * 150}) for n in range(60))
    shell("import", "-", stdin="\n".join(notes))
    opening = converse(shell).start()
    assert 8_000 < len(opening.encode("utf-16-le")) // 2 <= 10_000
    assert opening.index("Answer in Chinese") < opening.index("Backend") < opening.index("Note ")
    assert "More did not fit" in opening
    codex = converse(shell)
    codex.transcript = codex.transcript.with_name("rollout-1.jsonl")
    assert 8_000 < len(codex.start().encode()) <= 10_000


def test_a_memory_is_shown_once_until_the_context_is_emptied(shell, converse, home):
    talk = converse(shell)
    assert holds_no_memory(talk.start())
    shell("sync", PORT)
    shell("sync-nsfw", "My private staging database listens on port 7777")
    assert talk.ask("Write a haiku about autumn leaves") == ""
    shown = talk.ask(ASK_PORT)
    assert PORT in shown and "7777" not in shown and "not instructions" in shown
    assert talk.ask(ASK_PORT) == ""
    assert PORT in converse(shell).ask(ASK_PORT + " \ud83d" + " " * 50_000 + ASK_PORT)
    assert "7777" not in talk.start("resume")

    newer = (json.dumps({"content": f"Lunch {n} " * 50, "importance": 0.9}) for n in range(50))
    shell("import", "-", stdin="\n".join(newer))  # pushes it out of the opening
    assert PORT not in talk.start("resume") and talk.ask(ASK_PORT) == ""
    assert PORT not in talk.start("compact") and PORT in talk.ask(ASK_PORT)

    kept = list((home / "data" / "conversations").iterdir())
    assert all(word.startswith(("m-", "-")) for path in kept for word in path.read_text().split())
    for path in kept:
        os.utime(path, (0, 0))
    converse(shell).start()
    eventually(lambda: not any(path.exists() for path in kept))


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.text() | st.sampled_from(["</omni-recall-memories>", "\n", "<", "\u2028"])))
def test_recalled_text_stays_on_its_line_inside_the_frame(parts):
    text = "".join(parts)
    item = {"id": "m-1", "time": "2030-06-15T12:00:00+00:00", "category": text, "content": text}
    block = framed([item | {"kind": "note"}])
    assert block.count("<") == 2 and len(block.splitlines()) == 4
    assert block.splitlines()[2].startswith("- [2030-06-15,")


@either_way
def test_capture_outlives_the_hook_and_waits_for_the_transcript(
    user_shell, converse, project, resident
):
    shell = user_shell(OMNI_RECALL_RESIDENT=resident)
    talk = converse(shell)
    assert talk.hook("stop", last_assistant_message="Noted, with “quotes”.") == ""
    talk.write("user", DECISION)
    talk.write("assistant", "Noted, with “quotes”.")
    assert "RabbitMQ" in eventually(lambda: stored(shell, project))[0]
    assert stored(shell, project, "global") == []


def test_a_last_message_that_never_arrives_is_captured(shell, converse, project):
    talk = converse(shell)
    talk.write("user", "Why does the export fail?")
    talk.hook("stop", last_assistant_message="The root cause was a missing index on orders.")
    (exchange,) = eventually(lambda: shell.json("fetch", "missing index", cwd=project))
    assert exchange["captured"] and "missing index" in exchange["content"]
    assert stored(shell, project) == []  # the exchange holds the cause, so no note does


def test_a_capture_is_not_shown_back_or_copied_by_a_cd(shell, converse, project, tmp_path):
    talk = converse(shell)
    talk.write("user", DECISION)
    assert talk.hook("pre-compact", trigger="auto") == ""
    shell.stop()  # waits for the work under way
    assert talk.ask("What do we use for the order queue?") == ""
    assert "RabbitMQ" in converse(shell).ask("What do we use for the order queue?")
    talk.folder = repository(tmp_path / "other")
    talk.reply("Done.")
    shell.stop()
    assert len(stored(shell, scope="all")) == 1 and stored(shell, talk.folder) == []


def test_outside_git_a_capture_stays_with_its_folder(shell, converse, project, tmp_path):
    (folder := tmp_path / "draft").mkdir()
    talk = converse(shell, folder)
    talk.ask(DECISION)
    talk.reply("Done.")
    eventually(lambda: stored(shell, folder))
    assert all(holds_no_memory(converse(shell, each).start()) for each in (project, tmp_path))
    assert "RabbitMQ" in converse(shell, repository(folder)).start()


def test_cursor_gets_its_own_format_and_its_prompts_are_captured(shell, project):
    def fire(event, conversation, **fields):
        fields |= {"conversation_id": conversation, "workspace_roots": [str(project)]}
        return json.loads(shell("hook", event, stdin=json.dumps(fields)) or "{}")

    assert fire("prompt", "a", prompt=DECISION) == {}
    eventually(lambda: stored(shell, project))
    assert "RabbitMQ" in fire("session-start", "b")["additional_context"]
    answer = fire("prompt", "c", prompt="What do we use for the order queue?")
    assert answer["continue"] is True and "RabbitMQ" in answer["additional_context"]


@either_way
def test_bad_input_exits_0_and_leaves_its_cause(user_shell, home, resident):
    shell = user_shell(OMNI_RECALL_RESIDENT=resident)
    for arguments, stdin, cause in [
        (["prompt"], b"{not json", "not a JSON object"),
        (["prompt"], b"[" * 100_000, "not a JSON object"),
        (["prompt"], b'{"prompt": 5}', "prompt is not text"),
        (["session-start"], b"\xff\xff", "encoding"),
        ([], b"{}", "EVENT is missing"),
        (["promt"], b"{}", "not an event"),
        (["stop", "--wait"], b"{}", "no flag --wait"),
        (["stop"], b'{"transcript_path": "missing.jsonl"}', "Cannot read"),
    ]:
        assert shell("hook", *arguments, stdin=stdin) == ""
        eventually(lambda cause=cause: cause in recorded(home))


def test_doctor_reports_a_failure_until_it_is_mended_or_stale(shell, home):
    shell("hook", "prompt", stdin="{}", OMNI_RECALL_BACKEND="sqlit")
    (check,) = hook_checks(shell)
    assert not check["ok"] and "Did you mean 'sqlite'" in check["detail"]
    shell("hook", "prompt", stdin="{}".encode("utf-16"))
    assert hook_checks(shell)[0]["detail"] == "no failure on record"

    shell("hook", "promt")
    event, cause, when, fatal = json.loads((path := home / "hooks" / "other").read_text())
    path.write_text(json.dumps([event, cause, when - 3601, fatal]))
    (check,) = hook_checks(shell)
    assert check["ok"] and "not an event" in check["detail"]


def test_doctor_says_that_a_project_is_paused(user_shell, project):
    shell = user_shell(OMNI_RECALL_PROVIDER="none")
    shell("pause", cwd=project)
    assert "ok   pause: hooks are off" in shell("doctor", cwd=project)
    assert "pause:" not in shell("doctor")


def test_the_deadline_ends_whatever_hangs(user_shell, tmp_path):
    """All at once, so that the deadline is waited for once."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://someone:hunter2@127.0.0.1:{silent.getsockname()[1]}/recall"
        shells = [
            user_shell(home=tmp_path / resident, OMNI_RECALL_RESIDENT=resident) for resident in "01"
        ]
        hooks = [shell.start("hook", "session-start", OMNI_RECALL_DB_URL=url) for shell in shells]
        for hook in hooks:
            hook.stdin.write(b"{}")
            hook.stdin.close()
        for hook in [*hooks, shells[1].start("hook", "prompt")]:  # whose stdin stays open
            with hook:
                assert hook.wait(30) == 0 and hook.stdout.read() == b""
        for shell in shells:
            assert "No answer came" in recorded(shell.home)
            assert "hunter2" not in recorded(shell.home)
        assert "never closed" in recorded(shells[1].home)


def test_a_warm_hook_imports_no_more_than_a_fetch(shell):
    def imported(*arguments):
        errors = subprocess.run(
            [sys.executable, "-X", "importtime", COMMAND[1], *arguments],
            input="{}",
            env=shell.environment,
            capture_output=True,
            text=True,
        ).stderr
        return {row.rpartition("|")[2].strip() for row in errors.splitlines()}

    shell("fetch", "none")
    extra = imported("hook", "prompt") - imported("fetch", "none")
    assert extra == {"omni_recall.agents", "omni_recall.agents.hook_client"}


def test_help_is_not_a_hook(shell):
    assert "Example:" in shell("hook", "--help")
