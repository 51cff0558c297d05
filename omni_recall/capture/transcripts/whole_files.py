"""Transcripts that are read whole. Their bookmark counts the turns of each conversation."""

import json
import re
from collections import defaultdict

from omni_recall.capture.transcripts.injected import without_injected
from omni_recall.capture.transcripts.turns import (
    Transcript,
    Turn,
    as_object,
    conversation_id,
    parse_json,
    turns_of,
)
from omni_recall.errors import InputError
from omni_recall.files import is_binary
from omni_recall.records import Json, digest

KNOWN_FORMATS = "Give a Claude Code or Codex session, a ChatGPT export or role/content messages."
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
    if conversations := [item for item in items if "mapping" in as_object(item)]:
        return [turn for item in conversations for turn in _chatgpt_turns(item)]
    if items and not any("role" in as_object(item) for item in items):
        raise InputError(f"{name} is JSON but not a transcript. {KNOWN_FORMATS}")
    return message_turns(items, origin)


def message_turns(messages: list[object], origin: str, start: int = 0) -> list[Turn]:
    """From role/content messages, as chat APIs take them."""
    turns = []
    for place, message in enumerate(map(as_object, messages), start):
        role = str(message.get("role")).strip().lower()
        time = message.get("timestamp") or message.get("created_at")
        turns += turns_of(role, message.get("content"), time, f"messages:{origin}", place)
    return turns


def _chatgpt_turns(conversation: Json) -> list[Turn]:
    """A conversation in a ChatGPT export is a tree of edits, of which one branch is current."""
    started = conversation.get("create_time")
    identifier = conversation.get("conversation_id") or conversation.get("id")
    name = conversation_id("chatgpt", identifier, digest(f"{started} {conversation.get('title')}"))
    turns = []
    for node, message in _current_branch(conversation):
        hidden = as_object(message.get("metadata")).get("is_visually_hidden_from_conversation")
        if not hidden and message.get("recipient") in ("all", None):
            role = as_object(message.get("author")).get("role")
            parts = as_object(message.get("content")).get("parts")
            turns += turns_of(role, parts, message.get("create_time") or started, name, node)
    return turns


def _current_branch(conversation: Json) -> list[tuple[str, Json]]:
    nodes = as_object(conversation.get("mapping"))
    branch: dict[str, Json] = {}
    node = conversation.get("current_node") or next(reversed(nodes), None)
    while isinstance(node, str) and node in nodes and node not in branch:
        fields = as_object(nodes[node])
        branch[node] = as_object(fields.get("message"))
        node = fields.get("parent")
    return list(reversed(branch.items()))


def unread(turns: list[Turn], bookmark: Json) -> Transcript:
    """Skips what the bookmark covers. A conversation whose past has changed starts over."""
    conversations = defaultdict(list)
    for turn in turns:
        conversations[digest(turn.conversation)[:16]].append(turn)
    new, earlier, marks = [], [], {}
    for conversation, spoken in conversations.items():
        match bookmark.get(conversation):
            case [int(count), check] if count > 0 and check == _check(spoken[:count]):
                new += spoken[count:]
                earlier += spoken[count - 1 : count] if count < len(spoken) else []
            case _:
                new += spoken
        marks[conversation] = [len(spoken), _check(spoken)]
    return Transcript(new, json.dumps(marks), earlier)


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
