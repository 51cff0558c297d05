"""Transcripts that are read whole. Their bookmark counts the turns of each conversation."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator

from omni_recall import feedback
from omni_recall.capture.transcripts.chat_exports import EXPORT_FIELDS, export_turns
from omni_recall.capture.transcripts.dialogue import Dialogue, add_api_message, is_message
from omni_recall.capture.transcripts.injected import without_injected
from omni_recall.capture.transcripts.turns import Transcript, Turn, as_object, turns_of
from omni_recall.errors import InputError
from omni_recall.files import is_binary
from omni_recall.records import Json, digest

KNOWN_FORMATS = (
    "Give a Claude Code, Codex, Cursor or VS Code session, a ChatGPT or Claude.ai export, "
    "or role/content messages."
)
_OPENS_AS_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[{\["]|\]\s*\Z))')
_LIST_START = re.compile(r"\s*\[\s*(?P<end>\]\s*\Z)?")
_AFTER_ITEM = re.compile(r"\s*(?:,\s*|(?P<end>\]\s*\Z))")
_DECODER = json.JSONDecoder(strict=False)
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
    exported: list[list[Turn]] = []
    items = []
    for item in _items(text, name):
        if isinstance(item, dict) and item.keys() & EXPORT_FIELDS:
            exported.append(export_turns(item))
        else:
            items.append(item)
    if exported:
        return [turn for conversation in exported for turn in conversation]
    if items and not any(is_message(as_object(item)) for item in items):
        raise InputError(f"{name} is JSON but not a transcript. {KNOWN_FORMATS}")
    dialogue = Dialogue()
    for place, item in enumerate(items):
        add_api_message(dialogue, as_object(item), origin, place)
    return dialogue.turns


def _items(text: str, name: str) -> Iterator[object]:
    try:
        if _LIST_START.match(text):
            yield from _listed(text)
        else:
            document = _DECODER.decode(text)
            messages = as_object(document).get("messages", document)
            yield from messages if isinstance(messages, list) else [messages]
    except ValueError, RecursionError:
        cause = "it is cut short, damaged or nested too deep"
        raise InputError(f"{name} is not valid JSON: {cause}.") from None


def _listed(text: str) -> Iterator[object]:
    """One at a time: parsing a large export at once would stop every other thread for seconds."""
    separator = _LIST_START.match(text)
    while separator and not separator["end"]:
        feedback.checkpoint()
        item, end = _DECODER.raw_decode(text, separator.end())
        yield item
        separator = _AFTER_ITEM.match(text, end)
    if not separator:
        raise ValueError("The list does not end as JSON does.")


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
