"""The whole path: `setup`, then what it registered, run without the shell's settings."""

import json
import os
import subprocess

from omni_recall.agents.hooks import EVENTS
from tests.agents.agent import Conversation, connected, eventually, git, holds_no_memory, repository
from tests.conftest import ENGINES, on

DECISION = "We decided to use RabbitMQ for the order queue, because we need delayed retries."
QUESTION = "Which message broker should the order queue worker connect to?"
FIX = "The invoice export crashed on empty carts, so we skip them; exports now finish."


@on(*ENGINES)
def test_a_decision_comes_back_unasked_and_only_in_its_project(
    user_shell, variables, user, project, tmp_path
):
    shell = user_shell(**variables)
    shell("setup", "claude-code")
    hooks = json.loads((user / ".claude" / "settings.json").read_text())["hooks"]
    server = json.loads((user / ".claude.json").read_text())["mcpServers"]["omni-recall"]
    bare = {"HOME": str(user), "PATH": os.defpath}

    def fire(event, data):
        command = hooks[EVENTS[event]][0]["hooks"][0]["command"]
        return subprocess.check_output(command, shell=True, input=data, env=bare, text=True)

    def tools(folder):
        return connected(bare | server["env"], folder, [server["command"], *server["args"]])

    git(project, "worktree", "add", "-q", worktree := tmp_path / "feature")
    already_open = Conversation(fire, worktree, tmp_path)
    assert holds_no_memory(already_open.start())

    first = Conversation(fire, project, tmp_path)
    assert holds_no_memory(first.start())
    first.ask(DECISION)
    first.reply("Understood. I will set up the exchange.")
    with tools(project) as call:
        assert call("remember", content=FIX, type="skill")["status"] == "stored"
        eventually(lambda: "RabbitMQ" in str(call("search", query=QUESTION)))

    second = Conversation(fire, project, tmp_path)
    opening = second.start()
    assert "RabbitMQ" in opening and FIX in opening
    assert second.ask(QUESTION) == ""  # it has been shown
    assert "RabbitMQ" in already_open.ask(QUESTION)
    assert "RabbitMQ" in shell("fetch", QUESTION, cwd=project)

    namesake = repository(tmp_path / "elsewhere" / project.name)
    stranger = Conversation(fire, namesake, tmp_path)
    assert holds_no_memory(stranger.start()) and stranger.ask(QUESTION) == ""
    with tools(namesake) as call:
        assert call("search", query=QUESTION)["results"] == call("context")["recent_memories"] == []
        assert "RabbitMQ" in str(call("search", query=QUESTION, scope="all"))
