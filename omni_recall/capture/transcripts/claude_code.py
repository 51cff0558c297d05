"""A line of a Claude Code session file."""

from omni_recall.capture.transcripts.turns import Turn, as_object, conversation_id, turns_of
from omni_recall.records import Json

_NOT_SPOKEN = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")


def line_turns(line: Json, origin: str, offset: int) -> list[Turn]:
    if any(line.get(flag) for flag in _NOT_SPOKEN):
        return []
    return turns_of(
        line.get("type"),
        as_object(line.get("message")).get("content"),
        line.get("timestamp"),
        conversation_id("claude-code", line.get("sessionId"), origin),
        line.get("uuid", offset),
    )
