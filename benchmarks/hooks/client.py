"""One conversation as Claude Code holds it: JSON to the hooks, and a transcript that grows."""

import json
import re
import uuid
from pathlib import Path

from benchmarks.hooks.coding_set import Exchange, Prompt
from benchmarks.hooks.store import Store
from omni_recall.agents.hooks import EVENTS
from omni_recall.agents.hooks.handling import handle
from omni_recall.resident.console import Captured

_ID = re.compile(r"\b[a-z]-[0-9a-f]{16}(?=\])")


class Session:
    """`start` and `prompt` return the labels of what the hook showed, in its order."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder
        self._id = str(uuid.uuid4())
        self.transcript = store.root / f"{self._id}.jsonl"
        self._latest: str | None = None
        self.context = ""  # what the latest hook added

    def start(self, source: str = "startup") -> list[str]:
        return self._hook("session-start", source=source)

    def stop(self, reply: str) -> None:
        self.fire("stop", last_assistant_message=reply)

    def prompt(self, text: str) -> list[str]:
        return self._hook("prompt", prompt=text)

    def ask(self, prompt: Prompt) -> list[str]:
        """The exchange before is only in the transcript, so nothing counts as shown already."""
        if prompt.before:
            self.record(prompt.before)
        return self.prompt(prompt.text)

    def record(self, exchange: Exchange) -> None:
        answer = [{"type": "text", "text": exchange.assistant}]
        with self.transcript.open("a", encoding="utf-8") as file:
            for role, content in (("user", exchange.user), ("assistant", answer)):
                parent, self._latest = self._latest, str(uuid.uuid4())
                line = {
                    "parentUuid": parent,
                    "isSidechain": False,
                    "cwd": str(self._folder),
                    "sessionId": self._id,
                    "type": role,
                    "message": {"role": role, "content": content},
                    "uuid": self._latest,
                    "timestamp": self._store.now.isoformat(),
                }
                file.write(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n")

    def _hook(self, event: str, **fields: str) -> list[str]:
        self.fire(event, **fields)
        return [self._store.label(id) for id in dict.fromkeys(_ID.findall(self.context))]

    def fire(self, event: str, **fields: str) -> None:
        given = {
            "session_id": self._id,
            "transcript_path": str(self.transcript),
            "cwd": str(self._folder),
            "hook_event_name": EVENTS[event],
            **fields,
        }
        console = Captured(self._store.environment, str(self._folder), json.dumps(given).encode())
        handle(event, console, self._store.connections)
        self.context = ""
        if console.output.strip():
            self.context = json.loads(console.output)["hookSpecificOutput"]["additionalContext"]
