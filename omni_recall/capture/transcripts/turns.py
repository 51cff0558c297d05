"""The values that every transcript format becomes, and the fields that the formats share."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from omni_recall.capture.transcripts.injected import without_injected
from omni_recall.records import Json, digest, storable
from omni_recall.text.dates.timestamps import from_epoch, local_if_zoneless

_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text", "audio_transcription", None)


@dataclass(frozen=True, slots=True)
class Turn:
    role: Literal["user", "assistant"]
    text: str
    time: datetime | None
    conversation: str  # such as "claude-code:SESSION"
    key: str  # the same each time a growing file is read
    copied_from: str | None = None  # the conversation that a fork may have copied it from
    folder: str | None = None  # the agent's working directory
    # Said while the agent was at work: the user's interruption, reason or answer, or the
    # assistant's running commentary. It neither opens nor closes an exchange.
    mid_work: bool = False
    question: str = ""  # the agent's, where the user's text answers one that a tool asked
    offset: int | None = field(default=None, compare=False)  # of its line, in JSON Lines


@dataclass(frozen=True, slots=True)
class Checkout:
    """The git repository that a session began in, as its client recorded it."""

    remote: str
    commit: str


@dataclass(frozen=True, slots=True)
class Transcript:
    turns: list[Turn]
    bookmark: str
    # The last turn already read of each conversation, which a new "yes, do that" may answer.
    # If the last read ended between a text and its tool call, it is now marked `mid_work`.
    earlier: list[Turn] = field(default_factory=list)
    checkout: Checkout | None = None


def turns_of(
    role: object,
    content: object,
    time: object,
    conversation: str,
    place: object,
    question: str = "",
) -> list[Turn]:
    """The turn in these untrusted fields, if any. `place` tells equal texts apart."""
    if role not in ("user", "assistant"):
        return []
    if not (text := "\n\n".join(filter(None, map(without_injected, texts_of(content))))):
        return []
    key = digest(f"{place}\n{role}\n{text}")
    speaker: Literal["user", "assistant"] = "user" if role == "user" else "assistant"
    asked = without_injected(question)
    return [Turn(speaker, text, parse_time(time), conversation, key, question=asked)]


def parse_json(text: str | bytes) -> object:
    """The value, or None if it is not JSON or is nested past Python's recursion limit."""
    try:
        # Not orjson, which refuses the lone surrogates that JavaScript leaves in cut-off text.
        return json.loads(text, strict=False)
    except ValueError, RecursionError:
        return None


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def conversation_id(kind: str, identifier: object, fallback: str) -> str:
    return f"{kind}:{storable(identifier) if isinstance(identifier, str) else fallback}"


def folder_of(fields: Json) -> str | None:
    folder = fields.get("cwd")
    return storable(folder) or None if isinstance(folder, str) else None


def texts_of(content: object) -> list[str]:
    """The text in a string, or in a list of strings and blocks."""
    blocks = content if isinstance(content, list) else [content]
    texts = (
        block.get("text")
        if isinstance(block, dict) and block.get("type") in _TEXT_BLOCKS
        else block
        for block in blocks
    )
    return [text for text in texts if isinstance(text, str)]


def parse_time(value: object) -> datetime | None:
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
        elif isinstance(value, int | float):
            time = from_epoch(value)
        else:
            return None
        # Placeholder dates such as 0 or year 9999 would overflow date arithmetic.
        return local_if_zoneless(time) if 1970 < time.year < 9000 else None
    except ValueError, OverflowError, OSError:
        return None
