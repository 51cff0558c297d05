"""Transcripts that are read whole. Their bookmark counts the turns of each conversation."""

import json
import math
import re
from collections import defaultdict

from omni_recall.capture.transcripts.chat_exports import EXPORT_FIELDS, export_turns
from omni_recall.capture.transcripts.dialogue import Dialogue, add_api_message, is_message
from omni_recall.capture.transcripts.injected import without_injected
from omni_recall.capture.transcripts.turns import Transcript, Turn, as_object, parse_json, turns_of
from omni_recall.errors import InputError
from omni_recall.files import is_binary
from omni_recall.records import Json, digest

KNOWN_FORMATS = (
    "Give a Claude Code, Codex, Cursor or VS Code session, a ChatGPT or Claude.ai export, "
    "or role/content messages."
)
_OPENS_AS_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[{\["]|\]\s*\Z))')
_ROLES = {
    **dict.fromkeys(("user", "human", "用户"), "user"),
    **dict.fromkeys(("assistant", "ai", "助手"), "assistant"),
    **dict.fromkeys(("system", "tool", "系统"), "other"),
}
_SPEAKER = re.compile(
    rf"^(?:\*\*)?({'|'.join(_ROLES)})(?:\*\*)?[:：](?:\*\*)?",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)


def document_turns(text: str, name: str, origin: str) -> list[Turn]:
    if not _OPENS_AS_JSON.match(text):
        return _text_turns(text, name, origin)
    document = parse_json(text)
    if document is None:
        raise InputError(f"{name} is not valid JSON: it is cut short, damaged or nested too deep.")
    items = as_object(document).get("messages", document)
    items = items if isinstance(items, list) else [items]
    if conversations := [item for item in items if as_object(item).keys() & EXPORT_FIELDS]:
        return [turn for item in conversations for turn in export_turns(item)]
    if items and not any(is_message(as_object(item)) for item in items):
        raise InputError(f"{name} is JSON but not a transcript. {KNOWN_FORMATS}")
    dialogue = Dialogue()
    for place, item in enumerate(items):
        add_api_message(dialogue, as_object(item), origin, place)
    return dialogue.turns


def unread(turns: list[Turn], bookmark: Json) -> Transcript:
    """Skips what the bookmark covers. A conversation whose past has changed starts over."""
    conversations = defaultdict(list)
    for turn in turns:
        conversations[digest(turn.conversation)[:16]].append(turn)
    new, earlier, marks = [], [], {}
    # An export may list its newest conversation first, though that corrects the earlier ones.
    for conversation, spoken in sorted(conversations.items(), key=lambda each: _start(each[1])):
        match bookmark.get(conversation):
            case [int(count), check] if count > 0 and check == _check(spoken[:count]):
                new += spoken[count:]
                earlier += spoken[count - 1 : count] if count < len(spoken) else []
            case _:
                new += spoken
        marks[conversation] = [len(spoken), _check(spoken)]
    return Transcript(new, json.dumps(marks), earlier)


def _start(turns: list[Turn]) -> float:
    return turns[0].time.timestamp() if turns[0].time else math.inf


def _check(turns: list[Turn]) -> str:
    return digest("".join(turn.key for turn in turns))[:16]


def _text_turns(text: str, name: str, origin: str) -> list[Turn]:
    if text.startswith("%PDF-") or is_binary(text):
        raise InputError(
            f"{name} is binary, or text in an unmarked encoding. "
            "Give a transcript, or name the encoding, such as --encoding utf-16-le."
        )
    opening, *rest = _SPEAKER.split(text := without_injected(text))
    speeches = [("user", text)] if opening else zip(rest[::2], rest[1::2], strict=True)
    return [
        turn
        for place, (speaker, speech) in enumerate(speeches)
        for turn in turns_of(_ROLES[speaker.lower()], speech, None, f"text:{origin}", place)
    ]
