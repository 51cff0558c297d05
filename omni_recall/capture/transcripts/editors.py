"""The lines of Cursor's and VS Code's transcripts."""

import re
from dataclasses import replace

from omni_recall.capture.transcripts.dialogue import Dialogue, blocks_of
from omni_recall.capture.transcripts.turns import (
    as_object,
    conversation_id,
    folder_of,
    texts_of,
    turns_of,
)
from omni_recall.records import Json

_QUERY = re.compile(r"<user_query>(.*?)(?:</user_query>|\Z)", re.DOTALL)
_VS_CODE_TYPES = ("session.start", "user.message", "assistant.message", "tool.execution_start")


def is_cursor(line: Json) -> bool:
    return (
        line.get("role") in ("user", "assistant")
        and "content" not in line
        and "content" in as_object(line.get("message"))
    )


def read_cursor(dialogue: Dialogue, line: Json, origin: str) -> None:
    content = line["message"]["content"]
    if line["role"] == "user":  # attached files and rules stand around the query
        content = _QUERY.findall("\n".join(texts_of(content))) or content
    time = line.get("timestamp")
    dialogue.add_message(line["role"], content, time, f"cursor:{origin}", dialogue.offset)


def is_vs_code(line: Json) -> bool:
    return line.get("type") in _VS_CODE_TYPES and "data" in line


def read_vs_code(dialogue: Dialogue, line: Json, first_line: Json, origin: str) -> None:
    session, data = as_object(first_line.get("data")), as_object(line["data"])
    conversation = conversation_id("vscode", session.get("sessionId"), origin)
    role = line["type"].removesuffix(".message")
    place = line.get("id", dialogue.offset)
    turns = turns_of(role, data.get("content"), line.get("timestamp"), conversation, place)
    if role == "user":
        dialogue.begin_reply()
    folder = folder_of(as_object(session.get("context")))
    dialogue.add(replace(turn, folder=folder) for turn in turns)
    if role == "tool.execution_start" or blocks_of(data.get("toolRequests")):
        dialogue.call_tool()
