"""Transcripts that are read whole. Their bookmark counts the turns of each conversation."""

import json
import re
from collections import defaultdict

from omni_recall.capture.transcripts.chatgpt import conversation_turns
from omni_recall.capture.transcripts.plain_text import text_turns
from omni_recall.capture.transcripts.turns import (
    Transcript,
    Turn,
    as_object,
    message_turns,
    parse_json,
)
from omni_recall.errors import InputError
from omni_recall.records import Json, digest

KNOWN_FORMATS = "Give a Claude Code or Codex session, a ChatGPT export or role/content messages."
_OPENS_AS_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[{\["]|\]\s*\Z))')


def document_turns(text: str, name: str, origin: str) -> list[Turn]:
    if not _OPENS_AS_JSON.match(text):
        return text_turns(text, name, origin)
    document = parse_json(text)
    if document is None:
        raise InputError(f"{name} is not valid JSON: it is cut short, damaged or nested too deep.")
    items = as_object(document).get("messages", document)
    items = items if isinstance(items, list) else [items]
    if conversations := [item for item in items if "mapping" in as_object(item)]:
        return [turn for item in conversations for turn in conversation_turns(item)]
    if items and not any("role" in as_object(item) for item in items):
        raise InputError(f"{name} is JSON but not a transcript. {KNOWN_FORMATS}")
    return message_turns(items, origin)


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
