"""The lines of Claude Code's and Codex's session files."""

from dataclasses import replace
from datetime import timedelta

from omni_recall.capture.transcripts.turns import (
    Turn,
    as_object,
    conversation_id,
    parse_time,
    turns_of,
)
from omni_recall.records import Json

_NOT_SPOKEN = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_COPYING = timedelta(seconds=2)  # a fork dates the lines that it copies as it writes them
_CODEX_ROLES = {
    "user_message": "user",
    "agent_message": "assistant",
    "UserMessage": "user",
    "AgentMessage": "assistant",
}


def claude_code_turns(line: Json, origin: str, offset: int) -> list[Turn]:
    if any(line.get(flag) for flag in _NOT_SPOKEN):
        return []
    return turns_of(
        line.get("type"),
        as_object(line.get("message")).get("content"),
        line.get("timestamp"),
        conversation_id("claude-code", line.get("sessionId"), origin),
        line.get("uuid", offset),
    )


def is_model_input(line: Json) -> bool:
    """Codex writes each message twice: as an event, and as model input. That is mixed with
    injected context, so it serves only where there are no events."""
    return line.get("type") == "response_item"


def codex_turns(line: Json, first_line: Json, origin: str, offset: int) -> list[Turn]:
    session = as_object(first_line.get("payload"))
    if "subagent" in as_object(session.get("source")):
        return []  # its "user" is another agent
    payload = as_object(line.get("payload"))
    if is_model_input(line):
        role, content = payload.get("role"), payload.get("content")
    elif line.get("type") != "event_msg":
        return []
    elif payload.get("type") == "item_completed":
        item = as_object(payload.get("item"))
        role, content = _CODEX_ROLES.get(str(item.get("type"))), item.get("content")
    else:
        role, content = _CODEX_ROLES.get(str(payload.get("type"))), payload.get("message")
    conversation = conversation_id("codex", session.get("id"), origin)
    turns = turns_of(role, content, line.get("timestamp"), conversation, offset)
    if isinstance(parent := session.get("forked_from_id"), str):
        forked_at = parse_time(first_line.get("timestamp"))
        return [
            replace(turn, copied_from=conversation_id("codex", parent, origin))
            if forked_at and turn.time and turn.time - forked_at < _COPYING
            else turn
            for turn in turns
        ]
    return turns
