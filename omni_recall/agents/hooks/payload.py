"""The JSON that a client gives a hook, and the answer that it takes back."""

import json
from dataclasses import dataclass
from pathlib import Path

import orjson

from omni_recall.agents.hook_client import LARGEST_INPUT
from omni_recall.agents.hooks import EVENTS
from omni_recall.errors import InputError
from omni_recall.files import decode
from omni_recall.records import Json, storable
from omni_recall.resident.console import Console

_FIX = "Pipe in the JSON object that the client sends."


@dataclass(frozen=True, slots=True)
class Payload:
    event: str
    folder: Path
    session: str
    source: str
    prompt: str
    transcript: Path | None
    last_message: str
    from_cursor: bool

    def answer(self, context: str, notice: str = "") -> bytes:
        if not context:
            return b"\n"
        if self.from_cursor:
            onward = {"continue": True} if self.event == "prompt" else {}
            answer: Json = {**onward, "additional_context": f"{context}\n{notice}".strip()}
        else:
            specific = {"hookEventName": EVENTS[self.event], "additionalContext": context}
            answer = {"hookSpecificOutput": specific} | (
                {"systemMessage": notice} if notice else {}
            )
        return orjson.dumps(answer) + b"\n"

    def size(self, context: str) -> int:
        """As the client counts: Codex in bytes, the others in JavaScript's characters."""
        answer = self.answer(context)
        from_codex = self.transcript and self.transcript.name.startswith("rollout-")
        return len(answer) if from_codex else len(answer.decode().encode("utf-16-le")) // 2


def read_payload(event: str, console: Console) -> Payload:
    if len(data := console.read_input(LARGEST_INPUT + 1)) > LARGEST_INPUT:
        raise InputError(f"stdin is over the limit of {LARGEST_INPUT >> 20} MB. Send less.")
    try:
        # Not orjson, which refuses the half of an emoji that JavaScript can leave in a prompt.
        fields = json.loads(decode(data, "stdin", fix=_FIX))
    except ValueError, RecursionError:
        fields = None
    if not isinstance(fields, dict):
        raise InputError(f"stdin is not a JSON object. {_FIX}")

    def text(name: str) -> str:
        if not isinstance(value := fields.get(name) or "", str):
            raise InputError(f"The field {name} is not text. {_FIX}")
        return storable(value)

    match fields:
        case {"workspace_roots": [str(root), *_]}:
            folder = Path(console.cwd, storable(root))
        case _:
            folder = Path(console.cwd, text("cwd"))
    transcript = text("transcript_path")
    return Payload(
        event=event,
        folder=folder,
        session=text("session_id") or text("conversation_id"),
        source=text("source"),
        prompt=text("prompt"),
        transcript=folder / Path(transcript).expanduser() if transcript else None,
        last_message=text("last_assistant_message"),
        from_cursor="conversation_id" in fields,
    )
