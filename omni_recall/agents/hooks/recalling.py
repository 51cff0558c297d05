"""What a conversation is shown at each prompt."""

from typing import NamedTuple

from omni_recall.agents.budget import CLIENT_LIMIT
from omni_recall.agents.hooks.capturing import searchable_part
from omni_recall.agents.hooks.conversations import Conversation
from omni_recall.agents.hooks.frame import framed
from omni_recall.agents.hooks.payload import Payload
from omni_recall.api.memory import Memory
from omni_recall.capture.tail import exchange_before
from omni_recall.text.prompts import is_follow_up, queries_for


class Recalled(NamedTuple):
    text: str
    ids: list[str]
    notice: str = ""  # for the user


NOTHING = Recalled("", [])


def relevant(memory: Memory, payload: Payload, conversation: Conversation) -> Recalled:
    was_withheld = conversation.discretion().withholding
    prompt, before = searchable_part(payload, conversation), ""
    if payload.transcript and not was_withheld and is_follow_up(prompt):
        before = exchange_before(payload.prompt, payload.transcript)
    if not (queries := queries_for(prompt, before)) or memory.is_paused():
        return NOTHING
    items = memory.for_prompt(
        prompt,
        before=before,
        shown=conversation.shown(),
        said=conversation.still_in_context(),
        fits=lambda some: payload.size(framed(some, queries[0])) <= CLIENT_LIMIT,
    )
    return Recalled(framed(items, queries[0]), [item["id"] for item in items])


def warm_up(memory: Memory) -> None:
    """Loads the models, or downloads them, while the user is still typing."""
    memory.fetch("warm up", limit=1, threshold=1)
