"""Extracts from a conversation into its project's scope."""

import json
import time
from dataclasses import replace
from pathlib import Path

import orjson

from omni_recall.agents.hooks.conversations import Conversation
from omni_recall.agents.hooks.payload import Payload
from omni_recall.agents.hooks.transcript_tail import tail
from omni_recall.api.memory import Memory
from omni_recall.capture.transcripts.injected import without_injected
from omni_recall.text.private import without_private

_LAG_SECONDS, _POLL_SECONDS = 2, 0.05
_ENDING = 40


def capture_transcript(memory: Memory, payload: Payload, conversation: Conversation) -> None:
    if not payload.transcript:  # the user chose not to keep this conversation
        return
    scope = conversation.scope_of(payload.transcript, memory.project[0])
    complete = _wait_for(payload.last_message, payload.transcript)
    _extract(memory, payload.transcript, scope, conversation)
    # The transcript may lack the prompt too, so the prompt hook's word on it counts as well.
    if not complete and not conversation.discretion().withholding:
        reply = _turn("assistant", payload.last_message)
        _extract(memory, reply, scope, conversation, str(payload.transcript))


def searchable_part(payload: Payload, conversation: Conversation) -> str:
    """What of a prompt may be searched for, and so perhaps sent to an embedding service."""
    prompt = without_injected(payload.prompt)
    before = conversation.discretion()
    after = replace(before, answered=True)
    allowed, _ = after.hear(prompt)
    if (after.off_record, after.skips_next, after.withholding) != (
        before.off_record,
        before.skips_next,
        before.withholding,
    ):
        conversation.keep_discretion(after)
    if not allowed and (outside := without_private(prompt)) != prompt:
        allowed, _ = before.hear(outside)
    return allowed


def capture_prompt(memory: Memory, payload: Payload, conversation: Conversation) -> None:
    """For Cursor, which documents the prompt but not its transcript's format."""
    if payload.prompt.strip():
        prompt = _turn("user", payload.prompt)
        _extract(memory, prompt, memory.project[0], conversation, payload.session or None)


def _extract(
    memory: Memory,
    source: Path | bytes,
    scope: str,
    conversation: Conversation,
    follows: str | None = None,
) -> None:
    stored = memory.extract(source, scope=scope, follows=follows)["memories"]
    # What was said in this conversation need not be shown back to it.
    conversation.add_shown(item["id"] for item in stored)


def _turn(role: str, text: str) -> bytes:
    return orjson.dumps([{"role": role, "content": text}])


def _wait_for(message: str, transcript: Path) -> bool:
    """Whether the file, which the client writes late, came to hold the message's ending."""
    ending = message.strip().rpartition("\n")[2][-_ENDING:]
    spellings = [json.dumps(ending, ensure_ascii=plain)[1:-1].encode() for plain in (False, True)]
    deadline = time.monotonic() + _LAG_SECONDS
    while not any(spelling in tail(transcript) for spelling in spellings):
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True
