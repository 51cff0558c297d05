import json
import shutil
import subprocess
from compression import zstd
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from omni_recall import feedback, precedence
from omni_recall.errors import InputError, UsageError
from tests.agents.agent import git, repository
from tests.documents.test_transcripts import claude_ai, lines, zipped

SHOP = "example.com/me/shop"


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def claude(name, *exchanges):
    """Each exchange is a folder, a day and a prompt."""
    return lines(
        *(
            {
                "type": role,
                "sessionId": name,
                "uuid": f"{place}{role}",
                "cwd": str(folder),
                "timestamp": f"2025-03-{day:02}T12:00:0{second}Z",
                "message": {"content": text},
            }
            for place, (folder, day, prompt) in enumerate(exchanges)
            for second, (role, text) in enumerate([("user", prompt), ("assistant", f"On {day}.")])
        )
    )


def codex(name, folder, day, prompt, **git_facts):
    payloads = [
        ("session_meta", {"id": name, "cwd": str(folder), "git": git_facts}),
        ("event_msg", {"type": "user_message", "message": prompt}),
        ("event_msg", {"type": "agent_message", "message": f"On {day}."}),
    ]
    time = f"2025-03-{day:02}T12:00:00Z"
    return lines(*({"timestamp": time, "type": kind, "payload": each} for kind, each in payloads))


@pytest.fixture
def user(tmp_path):
    return tmp_path / "user"


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", "git@example.com:me/shop.git")


@pytest.fixture
def memory(open_memory, user):
    return open_memory(HOME=str(user))


class Impatient(feedback.Listener):
    def progress(self, task, done, total):
        if task == "Backfilling turns" and done:
            raise KeyboardInterrupt


def kept(memory):
    """The scope and date of each prompt."""
    rows = map(json.loads, "".join(memory.export()).splitlines())
    return {
        row["content"].removeprefix("User: "): (row.get("scope"), row["created_at"][:10])
        for row in rows
        if row.get("kind") == "captured" and row["content"].startswith("User")
    }


def test_each_clients_transcripts_go_to_their_projects_once(open_memory, user, shop, tmp_path):
    memory = open_memory(HOME=str(user), CODEX_HOME=str(moved := tmp_path / "codex"))
    blog = repository(tmp_path / "blog", "https://example.com/me/blog")
    project = user / ".claude/projects/-shop"
    first = [(shop, 1, "why is it slow"), (blog, 2, "look over there")]
    write(project / "a.jsonl", claude("a", *first))
    write(project / "a/subagents/agent-1.jsonl", claude("s", (shop, 1, "a subagent's task")))
    day = moved / "sessions/2025/03/03"
    write(day / "rollout-b.jsonl", codex("b", blog, 3, "plain twin"))
    write(day / "rollout-b.jsonl.zst", zstd.compress(codex("b", blog, 3, "packed twin")))
    archived = zstd.compress(codex("c", shop, 4, "archived"))
    write(moved / "archived_sessions/rollout-c.jsonl.zst", archived)

    planned = memory.backfill(dry_run=True)
    assert kept(memory) == {}
    report = memory.backfill()
    assert planned == report | {"dry_run": True}
    assert (report["files"], report["conversations"], report["exchanges"]) == (3, 3, 4)
    assert kept(memory) == {
        "why is it slow": (SHOP, "2025-03-01"),
        "look over there": (SHOP, "2025-03-02"),
        "plain twin": ("example.com/me/blog", "2025-03-03"),
        "archived": (SHOP, "2025-03-04"),
    }
    write(project / "a.jsonl", claude("a", *first, (shop, 5, "and now")))
    again = memory.backfill()
    assert (again["files"], again["unchanged"], again["exchanges"]) == (1, 2, 1)
    assert memory.backfill("codex")["unchanged"] == 2


def test_folders_that_are_gone_or_changed(memory, user, shop, tmp_path):
    git(shop, "worktree", "add", "-q", side := tmp_path / "side")
    shutil.rmtree(side)
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=shop, text=True).strip()
    old, url = tmp_path / "old", "https://me:token@example.com/me/old.git"
    folders = {"tree": side, "inner": shop / "gone", "learnt": old / "src", "lost": tmp_path / "x"}
    for day, (name, folder) in enumerate(folders.items(), 1):
        write(user / f".claude/projects/p/{name}.jsonl", claude(name, (folder, day, name)))
    recorded = {"remote": (old, head), "renamed": (shop, head), "reused": (shop, "1" * 40)}
    for day, (name, (folder, commit)) in enumerate(recorded.items(), 5):
        session = codex(name, folder, day, name, repository_url=url, commit_hash=commit)
        write(user / f".codex/sessions/rollout-{name}.jsonl", session)

    assert memory.backfill()["lost_folders"] == [str(tmp_path / "x")]
    scopes = {prompt: scope for prompt, (scope, _) in kept(memory).items()}
    assert scopes.pop("lost").startswith("folder:x-")
    assert scopes == dict.fromkeys(["tree", "inner", "renamed"], SHOP) | dict.fromkeys(
        ["learnt", "remote", "reused"], "example.com/me/old"
    )


def test_what_a_hook_kept_is_not_added_again(open_memory, user, shop):
    memory = open_memory(HOME=str(user), cwd=shop)
    said = (shop, 1, "From now on always use pnpm in this repo.")
    path = write(user / ".claude/projects/p/a.jsonl", claude("a", said))
    assert len(memory.capture(path, scope="project")) == 2
    report = memory.backfill()
    assert (report["files"], report["exchanges"], report["notes"]) == (1, 0, 0)


def test_since_leaves_the_rest_for_a_later_run(memory, shop, tmp_path):
    path = write(tmp_path / "a.jsonl", claude("a", (shop, 1, "early"), (shop, 9, "late")))
    memory.backfill(path, since="2025-03-05")
    assert list(kept(memory)) == ["late"]
    assert memory.backfill(path, since="2025-03-05")["unchanged"] == 1
    assert memory.backfill(path)["exchanges"] == 1
    with pytest.raises(UsageError, match="must be a date"):
        memory.backfill(path, since="spring")


def test_an_interrupted_run_resumes_and_goes_oldest_first(memory, shop, tmp_path):
    for name, day in [("a", 3), ("b", 1), ("c", 2)]:
        write(tmp_path / f"past/{name}.jsonl", claude(name, (shop, day, f"day {day}")))

    with pytest.raises(KeyboardInterrupt), feedback.listening(Impatient()):
        memory.backfill("past")
    assert list(kept(memory)) == ["day 1"]
    report = memory.backfill("past")
    assert (report["unchanged"], report["exchanges"]) == (1, 2)


def test_an_interrupted_file_keeps_what_was_done(memory, shop, tmp_path, monkeypatch):
    monkeypatch.setattr("omni_recall.capture.run._STEP", 2)
    days = [(shop, day, f"day {day}") for day in range(1, 6)]
    path = write(tmp_path / "a.jsonl", claude("a", *days))
    with pytest.raises(KeyboardInterrupt), feedback.listening(Impatient()):
        memory.backfill(path)
    assert sorted(kept(memory)) == ["day 1", "day 2"]
    assert memory.backfill(path)["exchanges"] == 3


def test_a_paused_project_waits_for_resume(open_memory, user, shop):
    memory = open_memory(HOME=str(user), cwd=shop)
    write(user / ".claude/projects/p/a.jsonl", claude("a", (shop, 1, "before the pause")))
    memory.pause()
    assert (memory.backfill()["paused"], kept(memory)) == ([SHOP], {})
    memory.resume()
    assert memory.backfill()["exchanges"] == 1


def test_a_request_to_forget_reaches_what_is_backfilled_with_it_or_later(memory, tmp_path):
    def chat(day, prompt):
        message = {"sender": "human", "text": prompt, "created_at": f"2025-03-0{day}T12:00:00Z"}
        return {"uuid": str(day), "chat_messages": [message]}

    later = [chat(3, "Forget that I am allergic to peanuts."), chat(2, "I am allergic to peanuts.")]
    path = write(tmp_path / "conversations.json", lines(later))
    assert memory.backfill(path)["exchanges"] == 1
    assert memory.fetch("allergic to peanuts", threshold=0) == []
    write(path.with_name("all.json"), lines([*later, chat(1, "Well, I am allergic to peanuts!")]))
    assert memory.backfill("all.json")["exchanges"] == 1
    assert memory.fetch("allergic to peanuts", threshold=0) == []


def test_a_yes_after_a_second_withheld_exchange_accepts_nothing_older(memory, tmp_path):
    def notes(name, *texts):
        messages = [
            {"role": ("user", "assistant")[place % 2], "content": text}
            for place, text in enumerate(texts)
        ]
        return memory.backfill(write(tmp_path / name, lines(messages)), dry_run=True)["notes"]

    withheld = ("Don't remember this: I am tired.", "Shall we stop for today?")
    proposal = ("which database?", "Shall we use Postgres for the orders service?")
    assert notes("a.json", *withheld, *proposal, "yes, do that") == 1
    assert notes("b.json", *withheld, *proposal, *withheld, "yes, do that") == 0


def test_it_stands_still_while_another_call_goes_first(memory, shop, tmp_path, monkeypatch):
    monkeypatch.setattr(precedence, "HEAD_START_SECONDS", 60)
    path = write(tmp_path / "a.jsonl", claude("a", (shop, 1, "why is it slow")))
    memory.backfill(path, dry_run=True)  # loads what it needs

    def call():
        with precedence.going_first():  # as every call in the resident process does
            return memory.backfill(path)

    with ThreadPoolExecutor(1) as pool:
        with precedence.going_first():
            run = pool.submit(call)
            assert not wait([run], 0.3).done and kept(memory) == {}
        assert run.result(30)["exchanges"] == 1


def test_an_export_is_global_unless_told_and_bad_files_are_named(memory, tmp_path):
    def export(prompt):
        return [claude_ai([("user", prompt), ("assistant", "Yes.")])]

    write(tmp_path / "past/data.zip", zipped({"conversations.json": export("zipped")}))
    bad = {"a.json": b"hello", "b.jsonl": b'{"type": "click"}\n', "c.zip": b"PK\x03\x04"}
    for name, data in bad.items():
        write(tmp_path / "past" / name, data)
    write(tmp_path / "unpacked/conversations.json", lines(export("unpacked")))
    write(tmp_path / "unpacked/users.json", b'[{"name": "Me"}]')

    failed = memory.backfill("past")["failed"]
    assert [each["path"] for each in failed] == [str(tmp_path / "past" / name) for name in bad]
    assert "known format" in failed[1]["cause"] and "damaged" in failed[2]["cause"]
    assert memory.backfill("unpacked", scope="chats")["failed"] == []
    scopes = {prompt: scope for prompt, (scope, _) in kept(memory).items()}
    assert (scopes["unpacked"], scopes["zipped"] or "global") == ("chats", "global")
    with pytest.raises(InputError, match="claude-code, codex"):
        memory.backfill("claude")


def test_setup_offers_it_and_the_reply_says_what_is_kept(open_shell, home, user, shop):
    shell = open_shell(HOME=str(user))
    said = (shop, 1, "From now on always use pnpm in this repo.")
    write(user / ".claude/projects/p/a.jsonl", claude("a", said))
    offer = shell("setup", "claude-code")
    assert "conversations will be kept" in offer and "`conversations = false`" in offer
    assert "backfill" not in shell("setup", "codex")  # which has no past
    assert "`omni-recall pause`" in offer and "`omni-recall backfill claude-code`" in offer
    config = write(home / "config.toml", b"[memory.capture]\nconversations = false\n")
    assert "Only notes are kept" in shell("setup", "claude-code")
    reply = shell("backfill")
    assert reply.startswith("SUCCESS: stored 0 exchanges and 1 note from 1 conversation in 1 file")
    assert "set `conversations = true`" in reply
    config.unlink()
    assert shell("backfill").startswith("SUCCESS: stored 1 exchange and 0 notes")
