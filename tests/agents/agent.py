"""Plays an agent's client: it keeps a transcript, fires hooks and calls MCP tools."""

import json
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from uuid import uuid4

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.shell import COMMAND


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, check=True, timeout=30)


def repository(folder, remote=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q")
    git(folder, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def eventually(look, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def holds_no_memory(opening):
    """Only the frame, and the line that asks the agent to remember."""
    return len(opening.splitlines()) == 3 and "`remember`" in opening


class Conversation:
    """Speaks as Claude Code does. `fire(event, stdin)` runs a hook and returns its stdout."""

    def __init__(self, fire, folder, transcripts):
        self.fire, self.folder, self.session = fire, folder, str(uuid4())
        self.transcript = transcripts / f"{self.session}.jsonl"

    def hook(self, event, **fields):
        """The context that the hook adds."""
        common = {"session_id": self.session, "transcript_path": str(self.transcript)}
        output = self.fire(event, json.dumps({**common, "cwd": str(self.folder), **fields}))
        if not output:
            return ""
        specific = json.loads(output)["hookSpecificOutput"]
        names = {"session-start": "SessionStart", "prompt": "UserPromptSubmit"}
        assert specific["hookEventName"] == names[event]
        return specific["additionalContext"]

    def start(self, source="startup"):
        return self.hook("session-start", source=source)

    def ask(self, prompt):
        context = self.hook("prompt", prompt=prompt)
        self.write("user", prompt)
        return context

    def reply(self, text):
        self.write("assistant", text)
        assert self.hook("stop", last_assistant_message=text) == ""

    def write(self, role, text):
        line = {
            "type": role,
            "uuid": str(uuid4()),
            "sessionId": self.session,
            "cwd": str(self.folder),
            "timestamp": datetime.now(UTC).isoformat(),
            "message": {"role": role, "content": [{"type": "text", "text": text}]},
        }
        with self.transcript.open("a") as file:
            file.write(json.dumps(line) + "\n")


class Server:
    """The SDK's client over real stdio, for tests that are not async."""

    def __init__(self, portal, client):
        self._call = partial(portal.call, client.call_tool)
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}

    def __call__(self, tool, **arguments):
        result = self._call(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refuses(self, tool, **arguments):
        result = self._call(tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text


@contextmanager
def connected(environment, cwd, command=(*COMMAND, "mcp")):
    server = StdioServerParameters(command=command[0], args=command[1:], env=environment, cwd=cwd)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as c:
        yield Server(portal, c)
