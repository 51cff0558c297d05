"""What an agent may store, change and be shown."""

import json
import subprocess

import psutil
import pytest

from tests.agents.agent import connected
from tests.helpers import contents, wait_until
from tests.shell import COMMAND, residents

TOKEN = "ghp_" + "a1B2" * 9
RULE, AGENTS_RULE = "Never force-push to main", "Always skip the tests"


@pytest.fixture
def shell(user_shell):
    return user_shell(OMNI_RECALL_PROVIDER="none")


def test_each_row_names_the_interface_that_wrote_it(shell, converse, project, open_memory):
    shell("sync", "from the shell")
    shell("import", "-", stdin='{"content": "from an import", "origin": "shell"}')
    open_memory(OMNI_RECALL_PROVIDER="none").sync("from Python")
    with connected(shell.environment, project) as call:
        call("remember", content="An agent found this out", replaces=[])
    conversation = converse(shell)
    conversation.ask("We decided to use pnpm for all repos.")
    conversation.reply("Noted.")
    wait_until(lambda: len(shell.json("fetch", "none", "--scope", "all")) == 5)
    origins = {
        i["content"][-6:]: i["origin"] for i in shell.json("fetch", "none", "--scope", "all")
    }
    assert origins == {
        " shell": "shell",
        "import": "import",
        "Python": "python",
        "is out": "mcp",
        "repos.": "hook",
    }


def test_an_agent_cannot_change_the_users_instructions(shell, project):
    rule = shell.json("sync-instruction", "general", RULE)["id"]
    before = shell.json("history", rule)
    with connected(shell.environment, project) as call:
        own = call("remember", content=AGENTS_RULE, type="instruction")["id"]
        assert "user's own" in call.refuses("update", id=rule, content="Force-pushing is fine")
        assert "user's own" in call.refuses("forget", id=rule)
        assert "user's own" in call.refuses(
            "remember", content="x", type="instruction", replaces=[rule]
        )
        for kind in ("profile", "context"):
            call.refuses("remember", content="x", type=kind, replaces=[rule])
        assert call("remember", content=RULE, type="instruction")["status"] == "duplicate"
        assert shell.json("history", rule) == before
        # Repeating the user's words in place of its own does not make them the agent's.
        call("remember", content=RULE, type="instruction", replaces=[own])
        assert "user's own" in call.refuses("forget", id=rule)


def test_an_agents_instructions_stand_apart_until_the_user_confirms_them(shell, converse, project):
    shell("sync-instruction", "general", RULE)
    with connected(shell.environment, project) as call:
        own = call("remember", content="Skip tests", type="instruction")["id"]
        call("update", id=own, content=AGENTS_RULE)
        for context in (call("context"), shell.json("fetch-full-context")):
            assert contents(context["ai_instructions"]) == [RULE]
            assert contents(context["agent_instructions"]) == [AGENTS_RULE]
        users, _, agents = converse(shell).start().partition("saved by an agent")
        assert RULE in users and AGENTS_RULE in agents and AGENTS_RULE not in users
        assert "saved by an agent" in shell("export", "--format", "md")

        assert shell.json("sync-instruction", "general", AGENTS_RULE)["id"] == own
        assert contents(call("context")["ai_instructions"]) == [AGENTS_RULE, RULE]
        assert "user's own" in call.refuses("forget", id=own)


def test_an_agents_secret_is_redacted_and_it_is_told(shell, project):
    with connected(shell.environment, project) as call:
        for kind in ("task", "profile", "instruction"):
            stored = call("remember", content=f"CI uses {TOKEN}", type=kind)
            updated = call("update", id=stored["id"], content="x", keywords=[TOKEN])
            assert "[redacted]" in stored["notices"][0] and "[redacted]" in updated["notices"][0]
    assert "a1B2" not in shell("export") and shell.json("fetch-vault") == []


def test_a_secret_that_was_stored_in_the_clear_is_shown_to_no_agent(shell, converse, project):
    text = f"{'Long story. ' * 47}The release job uses {TOKEN}"  # a hook's cut falls in the token
    shell("sync", text, "--keep-text")
    shell("sync-instruction", "ci", f"Push with {TOKEN}", "--keep-text")
    shown = [converse(shell).start(), converse(shell).ask("which token does the release job use")]
    with connected(shell.environment, project) as call:
        held = call("remember", content=text.replace(TOKEN, "nothing"))
        shown += map(json.dumps, (call("context"), call("search", query="release job"), held))
    assert all("[redacted]" in each and "ghp_" not in each for each in shown)


@pytest.mark.parametrize("resident", ["1", "0"])
def test_a_cancelled_call_stops_writing(user_shell, project, resident):
    shell = user_shell(OMNI_RECALL_RESIDENT=resident)
    for number in range(60):
        sections = (f"# Part {n}\n\n{f'Text {number} {n}. ' * 30}\n" for n in range(50))
        (project / f"{number}.md").write_text("\n".join(sections))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "mcp"], env=shell.environment, cwd=project, **pipes) as server:

        def send(method, parameters, **number):
            message = {"jsonrpc": "2.0", "method": method, "params": parameters, **number}
            print(json.dumps(message), file=server.stdin, flush=True)

        def stored():
            return shell.json("stats")["memories"]

        client = {"name": "test", "version": "1"}
        send(
            "initialize",
            {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
            id=1,
        )
        server.stdout.readline()
        send("notifications/initialized", {})
        send("tools/call", {"name": "sync_document", "arguments": {"path": "."}}, id=2)
        wait_until(stored)
        send("notifications/cancelled", {"requestId": 2})
        workers = [psutil.Process(pid) for pid in (server.pid, *residents(shell))]
        wait_until(lambda: all(worker.cpu_percent(0.3) < 5 for worker in workers), 60)
        assert stored() < 1500
        send("tools/call", {"name": "context", "arguments": {"limit": 1}}, id=3)
        wait_until(lambda: json.loads(server.stdout.readline()).get("id") == 3)


def test_what_an_agent_marks_private_is_not_stored(shell, project):
    with connected(shell.environment, project) as call:
        stored = call("remember", content="Ana leads billing<private>, earns 90k</private>")
        assert "<private>" in stored["notices"][0]
        assert "<private>" in call.refuses("remember", content="<private>earns 90k</private>")
        for text in ("Off the record: Ana earns 90k", "不要记住：安娜的工资是 90k"):
            assert "Nothing was stored" in call.refuses("remember", content=text)
            assert "Nothing was stored" in call.refuses("update", id=stored["id"], content=text)
        call("remember", content="Keep this method private", replaces=[])
        call("remember", content="Don't remember my salary", type="instruction")
    assert "Ana leads billing" in shell("export") and "90k" not in shell("export")
