"""Captures a conversation into its project's scope."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import orjson

from omni_recall.agents.hooks.conversations import Conversation
from omni_recall.agents.hooks.payload import Payload
from omni_recall.api.memory import Memory
from omni_recall.capture.tail import tail
from omni_recall.capture.transcripts.injected import without_injected
from omni_recall.errors import InputError, ReadOnlyError
from omni_recall.text.private import without_private
from omni_recall.text.redaction import find_secrets

_LAG_SECONDS, _POLL_SECONDS = 2, 0.05
_PATIENCE = 1.5
_ENDING = 40


def capture_transcript(memory: Memory, payload: Payload, conversation: Conversation) -> None:
    if not payload.transcript:  # the user chose not to keep this conversation
        return
    # The transcript may lack the prompt too, so the prompt hook's word on it counts as well.
    latest = conversation.discretion()
    must_wait = latest.withholding or latest.told_secret  # which the reply may repeat bare
    complete = _wait_for(payload.last_message, payload.transcript)
    with conversation.capturing(payload.transcript):
        scope = conversation.scope_of(payload.transcript, memory.project[0])
        conversation.add_own(memory.capture(payload.transcript, scope=scope))
        if not complete and not must_wait:
            reply = _turn("assistant", payload.last_message)
            conversation.add_own(
                memory.capture(reply, scope=scope, follows=str(payload.transcript))
            )


def catch_up(memory: Memory, payload: Payload, conversation: Conversation) -> None:
    """After a compaction: waits for the capture that began before it, or takes what that missed.
    The client is waiting too, so a conversation that was never captured is left to `stop`."""
    if transcript := payload.transcript:
        failures = OSError, InputError, ReadOnlyError  # the opening is still worth showing
        with suppress(*failures), conversation.capturing(transcript, _PATIENCE):
            if conversation.own():
                scope = conversation.scope_of(transcript, memory.project[0])
                conversation.add_own(memory.capture(transcript, scope=scope))


def searchable_part(payload: Payload, conversation: Conversation) -> str:
    """What of a prompt may be searched for, and so perhaps sent to an embedding service."""
    prompt = without_injected(payload.prompt)
    before = conversation.discretion()
    after = replace(before, answered=True, told_secret=bool(find_secrets(prompt)))
    allowed, _ = after.hear(prompt)
    if replace(after, answered=before.answered) != before:
        conversation.keep_discretion(after)
    if not allowed and (outside := without_private(prompt)) != prompt:
        allowed, _ = before.hear(outside)
    return allowed


def capture_prompt(memory: Memory, payload: Payload, conversation: Conversation) -> None:
    """For Cursor, which documents the prompt but not its transcript's format."""
    if payload.prompt.strip():
        prompt, session = _turn("user", payload.prompt), payload.session or None
        conversation.add_own(memory.capture(prompt, scope=memory.project[0], follows=session))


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
